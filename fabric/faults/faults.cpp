// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/faults.hpp"

#include "base/refusal.hpp"
#include "network/lockstep.hpp"

#include <ranges>

namespace weft::faults {

Faults::Faults(fabric::Fabric& fabric,
               std::function<void(const Injection&, Injection::State)> changed)
    : site_{fabric, true},
      changes_(fabric.shards().listen<Injection::Changed>(
          [this, changed = std::move(changed)](const Injection::Changed& news) {
              changed(find(news.number), news.state);
          })) {}

std::vector<unsigned> Faults::add(std::vector<Fault> faults, std::optional<uint64_t> seed) {
    if (injections_.size() + faults.size() > most_faults) {
        refuse("that would be more than {} faults, the limit; clear some", most_faults);
    }
    for (Fault& fault : faults) {
        if (const fabric::PortId end = fault.original; fault.kind == Kind::duplicate_lid) {
            fault.lid = at(site_.fabric, end.node,
                           [&] { return site_.fabric.node(end.node).end_port(end.port).lid; });
            if (fault.lid == Lid::none) {
                refuse("{} has no LID yet", site_.fabric.topology().name_of(end.node));
            }
        }
    }
    std::mt19937_64 seeds{seed.value_or(last_number_)};
    std::vector<unsigned> numbers;
    for (const Fault& fault : faults) {
        numbers.push_back(++last_number_);
        injections_.try_emplace(last_number_, site_, fault, last_number_, seeds());
    }
    site_.fabric.shards().synchronize();
    return numbers;
}

const Injection& Faults::find(unsigned number) const {
    if (!injections_.contains(number)) {
        refuse("there is no fault {}", number);
    }
    return injections_.at(number);
}

std::vector<unsigned> Faults::numbers() const {
    const auto all = std::views::keys(injections_);
    return {all.begin(), all.end()};
}

std::vector<Faults::Status> Faults::status_of(const std::vector<unsigned>& numbers) const {
    return at_each(
        site_.fabric, numbers, [this](unsigned number) { return find(number).node(); },
        [this](unsigned number) {
            return Status{find(number).state(), find(number).hits(), find(number).time_left()};
        });
}

void Faults::clear(const std::vector<unsigned>& numbers) {
    for (const unsigned number : numbers) {
        injections_.at(number).end();
    }
    site_.fabric.shards().synchronize(); // while listeners can still find them
    for (const unsigned number : numbers) {
        injections_.erase(number);
    }
}

void Faults::check_unused(const fabric::Topology::Cable& cable) const {
    std::vector<unsigned> numbers;
    for (const auto& [number, injection] : injections_) {
        const auto& ports = injection.fault.ports;
        if (std::ranges::count(ports, cable.a) + std::ranges::count(ports, cable.b) != 0) {
            numbers.push_back(number);
        }
    }
    const std::vector<Status> statuses = status_of(numbers);
    for (size_t index = 0; index < numbers.size(); ++index) {
        if (statuses[index].state != Injection::State::over) {
            refuse("fault {} is on the cable at {}; clear that first", numbers[index],
                   site_.fabric.topology().name_of(cable.a));
        }
    }
}

bool Faults::has_cut_power(uint32_t node) const {
    const auto cut = site_.power_cuts.find(node);
    return cut != site_.power_cuts.end() && !cut->second.expired();
}

void Faults::check_may_have_power(uint32_t node) const {
    if (at(site_.fabric, node, [&] { return has_cut_power(node); })) {
        refuse("a fault has cut the power of {}; clear that first",
               site_.fabric.topology().name_of(node));
    }
}

} // namespace weft::faults
