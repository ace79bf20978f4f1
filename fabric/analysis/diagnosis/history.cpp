// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds ports whose counters tell of trouble that is not happening now.
#include "diagnosis/examination.hpp"
#include "telemetry/counter_names.hpp"

#include <boost/algorithm/string/join.hpp>
#include <set>

namespace weft::telemetry {
namespace {

/// The packets that waited too long. Any link that goes down discards some for being down, and a
/// sweep may not say which.
uint64_t stuck_packets(const Counters& counters) {
    const uint64_t others =
        counters.inactive_discards + counters.mtu_discards + counters.vl_discards;
    return counters.link_downs != 0
               ? counters.head_of_queue_discards + counters.lifetime_discards
               : counters.transmit_discards - std::min(others, counters.transmit_discards);
}

/// A blocked port makes those that feed it discard too, and they are not at fault.
bool is_first_to_stick(const Examination& examination, const PortReading& port) {
    const Reading& now = examination.now;
    return stuck_packets(port.counters) >= many_errors &&
           (!now.is_on_switch(port.peer) ||
            std::ranges::none_of(now.ports_of(port.peer.node), [&](const PortReading& next) {
                return next.end != port.peer && stuck_packets(next.counters) != 0;
            }));
}

/// Each as "NAME N".
std::vector<std::string> high_counters_of(const Examination& examination, const PortReading& port) {
    // Hosts are switched off and on, but nothing good takes a link between switches down thrice.
    constexpr uint64_t many_downs_between_switches = 3;
    const Reading& now = examination.now;
    const Counters& counters = port.counters;
    const auto is_high = [&](link::Counter counter) {
        if (counter == &Counters::link_downs) {
            const uint64_t at_peer = examination.peer_of(port).counters.link_downs;
            return std::pair{counters.link_downs, examination.names_its_link(port)} >
                       std::pair{at_peer, false} &&
                   counters.link_downs >= (now.is_on_switch(port.end) && now.is_on_switch(port.peer)
                                               ? many_downs_between_switches
                                               : many_errors);
        }
        if (counter == &Counters::transmit_discards) {
            return is_first_to_stick(examination, port);
        }
        const bool counts = counter == &Counters::symbol_errors
                                ? bit_error_rate(counters.symbol_errors, counters.receive_words) >
                                      worst_bit_error_rate
                                : counter == &Counters::link_recoveries ||
                                      counter == &Counters::receive_errors ||
                                      counter == &Counters::link_integrity_errors ||
                                      counter == &Counters::remote_physical_errors ||
                                      (counter == &Counters::buffer_overruns && !port.is_ethernet);
        return counts && counters.*counter >= many_errors;
    };
    std::vector<std::string> high;
    for (const PortCounter& each : port_counters) {
        if (is_high(each.counter)) {
            high.push_back(weft::format("{} {}", each.name, counters.*each.counter));
        }
    }
    return high;
}

} // namespace

void examine_history(Examination& examination) {
    const Reading& now = examination.now;
    std::set<std::string> explained;
    for (const Finding& finding : examination.findings) {
        explained.insert(finding.place);
        if (finding.kind == "congestion" || finding.kind.starts_with("duplicate")) {
            explained.insert(finding.related.begin(), finding.related.end());
        }
    }
    for (const PortReading& port : now.ports) {
        const std::vector<std::string> high = high_counters_of(examination, port);
        if (!high.empty() && !explained.contains(now.name_of(port.end)) &&
            !explained.contains(now.name_of(port.peer))) {
            examination.report(
                "error-history", port,
                weft::format("on the link to {}, since the counters were cleared: {}",
                             now.name_of(port.peer), boost::join(high, ", ")));
        }
    }
}

} // namespace weft::telemetry
