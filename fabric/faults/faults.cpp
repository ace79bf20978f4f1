// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/faults.hpp"

#include "base/refusal.hpp"

namespace weft::faults {

std::vector<unsigned> Faults::add(const std::vector<Fault>& faults, std::optional<uint64_t> seed) {
    if (injections_.size() + faults.size() > most_faults) {
        refuse("that would be more than {} faults, the limit; clear some", most_faults);
    }
    std::mt19937_64 seeds{seed.value_or(last_number_)};
    std::vector<unsigned> numbers;
    for (const Fault& fault : faults) {
        numbers.push_back(++last_number_);
        injections_.try_emplace(last_number_, site_, fault, last_number_, seeds());
    }
    return numbers;
}

const Injection& Faults::find(unsigned number) const {
    if (!injections_.contains(number)) {
        refuse("there is no fault {}", number);
    }
    return injections_.at(number);
}

void Faults::clear(unsigned number) {
    if (const auto found = injections_.find(number); found != injections_.end()) {
        found->second.end();
        injections_.erase(found);
    }
}

void Faults::check_unused(const fabric::Topology::Cable& cable) const {
    for (const auto& [number, injection] : injections_) {
        const auto& ports = injection.fault.ports;
        if (injection.state() != Injection::State::over &&
            std::ranges::count(ports, cable.a) + std::ranges::count(ports, cable.b) != 0) {
            refuse("fault {} is on the cable at {}; clear that first", number,
                   site_.fabric.topology().name_of(cable.a));
        }
    }
}

void Faults::check_may_have_power(uint32_t node) const {
    const auto cut = site_.power_cuts.find(node);
    if (cut != site_.power_cuts.end() && !cut->second.expired()) {
        refuse("a fault has cut the power of {}; clear that first",
               site_.fabric.topology().name_of(node));
    }
}

} // namespace weft::faults
