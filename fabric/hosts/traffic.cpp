// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/traffic.hpp"

#include "base/refusal.hpp"

namespace weft::hosts {
namespace {

uint16_t pkey_index_of(const Traffic::Host& host, PKey pkey) {
    if (const auto index = host.adapter->end_port(host.port).index_of(pkey)) {
        return *index;
    }
    refuse("{} is not in the partition {:#06x}", host.name, partition_of(pkey));
}

void check_host(const Traffic::Host& host, PKey pkey) {
    if (host.adapter->awaits_driver()) {
        refuse("{} has a VM or is native, so its traffic comes from its programs, such as perftest",
               host.name);
    }
    if (host.adapter->port(host.port).state() != link::PortState::active) {
        refuse("{}'s port is not Active", host.name);
    }
    pkey_index_of(host, pkey);
}

} // namespace

FlowSettings Traffic::settings_for(const Request& request) const {
    constexpr uint32_t ahead = 256 << 10; // twice a VL's buffer, so that one flow can fill it
    if (request.pairs.empty() || running_ + request.pairs.size() > most_flows) {
        refuse("that makes {} flows, and there can be from 1 to {}",
               running_ + request.pairs.size(), most_flows);
    }
    const uint64_t share = (most_memory - memory_) / request.pairs.size();
    FlowSettings settings{.bytes = request.bytes, .mtu = request.mtu};
    settings.message_size = request.message_size.value_or(
        std::clamp<uint64_t>(std::bit_floor(share / 2), 1, settings.message_size));
    if (settings.message_size == 0 || settings.message_size > FlowSettings::longest_message) {
        refuse("a message has from 1 to {} bytes", FlowSettings::longest_message);
    }
    if (settings.message_size > share) {
        refuse("the receivers' buffers would take more than {} MiB; choose smaller messages or "
               "fewer flows",
               most_memory >> 20);
    }
    const uint64_t wanted =
        std::clamp(ahead / settings.message_size, 2U, FlowSettings::most_outstanding);
    settings.outstanding = std::min(wanted, share / settings.message_size);
    return settings;
}

unsigned Traffic::start(const Request& request) {
    collect();
    const FlowSettings settings = settings_for(request);
    for (const auto& [from, to] : request.pairs) {
        check_host(from, request.pkey);
        check_host(to, request.pkey);
        if (!are_in_one_network(*from.adapter, from.port, *to.adapter, to.port)) {
            refuse("{} and {} are not in one subnet, or on one Ethernet", from.name, to.name);
        }
    }
    if (!pattern_) {
        pattern_ = Flow::make_pattern();
    }
    const Buffer& pattern = *pattern_;
    const Psn first_psn = Psn{} + (++last_job_ * 0x9e3779);
    for (const auto& [from, to] : request.pairs) {
        const uint8_t sl = request.sls.of(from.place, to.place);
        Entry& entry = entries_.emplace_back(
            Entry{.result = {last_job_, from.name, to.name, sl},
                  .drivers = {driver_for(*from.adapter), driver_for(*to.adapter)},
                  .memory = uint64_t{settings.outstanding} * settings.message_size});
        entry.flow = std::make_unique<Flow>(
            Flow::End{*entry.drivers[0], from.port, pkey_index_of(from, request.pkey), sl},
            Flow::End{*entry.drivers[1], to.port, pkey_index_of(to, request.pkey),
                      request.sls.of(to.place, from.place)},
            settings, pattern, first_psn);
        ++running_;
        memory_ += entry.memory;
    }
    return last_job_;
}

std::shared_ptr<EmbeddedDriver> Traffic::driver_for(hca::Adapter& adapter) {
    std::shared_ptr<EmbeddedDriver> driver = drivers_[&adapter].lock();
    if (!driver) {
        drivers_[&adapter] = driver = std::make_shared<EmbeddedDriver>(adapter);
    }
    return driver;
}

void Traffic::collect() {
    for (Entry& entry : entries_) {
        if (entry.flow) {
            entry.result.state = entry.flow->state();
            entry.result.bytes = entry.flow->bytes();
            entry.result.duration = entry.flow->duration();
        }
        if (entry.result.state != Flow::State::running) {
            retire(entry);
        }
    }
}

void Traffic::retire(Entry& entry) {
    if (!entry.flow) {
        return;
    }
    if (entry.result.state == Flow::State::running) {
        entry.result.state = Flow::State::stopped;
    }
    entry.flow.reset();
    entry.drivers = {};
    --running_;
    memory_ -= entry.memory;
}

void Traffic::check_job(std::optional<unsigned> job) const {
    if (job && std::ranges::none_of(entries_,
                                    [=](const Entry& entry) { return entry.result.job == job; })) {
        refuse("there is no job {}", *job);
    }
}

std::vector<Traffic::Result> Traffic::results(std::optional<unsigned> job) {
    check_job(job);
    collect();
    std::vector<Result> results;
    for (const Entry& entry : entries_) {
        if (!job || entry.result.job == job) {
            results.push_back(entry.result);
        }
    }
    return results;
}

size_t Traffic::count_running(std::optional<unsigned> job) {
    check_job(job);
    collect();
    return std::ranges::count_if(entries_, [=](const Entry& entry) {
        return entry.flow && (!job || entry.result.job == job);
    });
}

std::vector<Traffic::Result> Traffic::stop(std::optional<unsigned> job) {
    check_job(job);
    collect();
    std::vector<Result> results;
    entries_.remove_if([&](Entry& entry) {
        if (job && entry.result.job != job) {
            return false;
        }
        retire(entry);
        results.push_back(entry.result);
        return true;
    });
    return results;
}

void Traffic::stop_using(const management::Node& adapter) {
    collect();
    for (Entry& entry : entries_) {
        if (entry.flow && (&entry.drivers[0]->adapter() == &adapter ||
                           &entry.drivers[1]->adapter() == &adapter)) {
            retire(entry);
        }
    }
}

} // namespace weft::hosts
