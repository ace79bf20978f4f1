// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds partition mismatches: packets dropped for their P_Keys, and P_Key tables that would drop
// packets.
#include "diagnosis/examination.hpp"
#include "telemetry/partitions.hpp"

#include <set>

namespace weft::telemetry {
namespace {

std::set<PKey> pkeys_of(const PortReading& port) {
    std::set<PKey> keys{port.pkeys.begin(), port.pkeys.end()};
    std::erase_if(keys, [](PKey key) { return partition_of(key) == 0; });
    return keys;
}

std::string list_pkeys(const PortReading& port) {
    std::string text;
    for (const PKey key : pkeys_of(port)) {
        text += weft::format("{}{:#06x}", text.empty() ? "" : ", ", raw(key));
    }
    return text.empty() ? "none" : text;
}

/// Describes P_Key violations at a host's port, whether the host or its switch dropped the packets.
std::string check_refusals(const Examination& examination, const PortReading& host) {
    const PortReading& guard = examination.peer_of(host);
    const Change& at_guard = examination.change_of(guard);
    const uint16_t earlier = examination.change_of(host).before.pkey_violations;
    const uint64_t to_it = host.pkey_violations - std::min(earlier, host.pkey_violations) +
                           at_guard.growth(&link::Counters::transmit_constraint_errors);
    const uint64_t from_it = at_guard.growth(&link::Counters::receive_constraint_errors);
    const std::string its_keys = examination.input.is_saved ? "" : "; it has " + list_pkeys(host);
    if (to_it != 0 || from_it != 0) {
        return weft::format("{} packets {} it were refused for their P_Keys {}{}",
                            to_it != 0 ? to_it : from_it, to_it != 0 ? "to" : "from",
                            examination.period_of(at_guard), its_keys);
    }
    // A sender soon gives up, so the violations may have ended before the first reading.
    if (const uint64_t so_far =
            guard.counters.transmit_constraint_errors + guard.counters.receive_constraint_errors;
        so_far != 0) {
        return weft::format("{} packets {} it were refused for their P_Keys since its switch's "
                            "counters were cleared{}",
                            so_far, guard.counters.transmit_constraint_errors != 0 ? "to" : "from",
                            its_keys);
    }
    if (examination.now.is_on_switch(guard.end) && guard.checks_pkeys &&
        pkeys_of(guard) != pkeys_of(host)) {
        return weft::format("it has the P_Keys {}, but its switch lets through {}",
                            list_pkeys(host), list_pkeys(guard));
    }
    return {};
}

/// The ports that share a partition with at least one other port that they may talk to.
std::set<PortId> ports_with_company(const std::map<uint16_t, Partition>& partitions) {
    std::set<PortId> ports;
    for (const auto& [number, partition] : partitions) {
        if (!partition.full.empty() && partition.full.size() + partition.limited.size() > 1) {
            ports.insert(partition.full.begin(), partition.full.end());
            ports.insert(partition.limited.begin(), partition.limited.end());
        }
    }
    return ports;
}

} // namespace

void examine_partitions(Examination& examination) {
    const Reading& now = examination.now;
    const std::map<uint16_t, Partition> partitions = find_partitions(now);
    const std::set<PortId> in_company = ports_with_company(partitions);
    const auto hosts = std::ranges::count_if(now.ports, [&](const PortReading& port) {
        return now.is_on_host(port.end) && !port.is_ethernet;
    });
    for (const PortReading& port : now.ports) {
        if (!now.is_on_host(port.end) || port.is_ethernet ||
            port.state != link::PortState::active) {
            continue;
        }
        std::string message = check_refusals(examination, port);
        if (message.empty() && hosts > 1 && !examination.input.is_saved &&
            !in_company.contains(port.end)) {
            message =
                weft::format("its P_Keys, {}, let it talk to no other host", list_pkeys(port));
        }
        if (!message.empty()) {
            examination.report("partition-mismatch", port, message);
        }
    }
}

} // namespace weft::telemetry
