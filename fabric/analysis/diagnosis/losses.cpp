// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds packets that are not damaged and still do not arrive: they vanish on a link, are discarded
// by a port, or wait in a VL that the arbiter never serves.
#include "diagnosis/examination.hpp"

#include <bit>
#include <map>

namespace weft::telemetry {
namespace {

using link::Counters;

/// Senders soon give up, so a link that now carries little is judged by its counters' totals. That
/// is skipped if the reverse direction received more than was sent, which shows that the two ports
/// were cleared or reset at different times.
std::string describe_black_hole(const Change& sender, const Change& receiver) {
    constexpr uint64_t mad_words = 72; // a manager's sweeps show nothing of the data lanes
    const uint64_t enough_words = 4096 + (mad_words * sender.growth(&Counters::transmit_packets));
    const Shortfall before = Shortfall::at(sender.before);
    const Shortfall now = Shortfall::at(sender.after);
    const Shortfall lately{now.packets - before.packets, now.words - before.words};
    const bool was_cleared =
        sender.after.counters.transmit_packets < sender.before.counters.transmit_packets ||
        sender.after.packets_arrived < sender.before.packets_arrived;
    if (was_cleared || !sender.after.is_up() || transitions(sender) + transitions(receiver) != 0 ||
        receiver.growth(&Counters::damaged) != 0) {
        return {};
    }
    if (lately.is_lost(sender.after)) {
        return weft::format(
            "{} packets were sent in {:.1f} s that never arrived, and no port counts an error",
            lately.packets, sender.seconds());
    }
    const Counters& far = receiver.after.counters;
    if (now.is_lost(sender.after) && Shortfall::at(receiver.after).packets >= 0 &&
        sender.growth(&Counters::transmit_words) < enough_words &&
        sender.after.counters.link_downs + far.link_downs + far.damaged == 0) {
        return weft::format(
            "{} packets never arrived since the counters were cleared, and there is "
            "too little traffic now to tell whether that is over",
            now.packets);
    }
    return {};
}

struct Cause {
    link::Counter counter;
    const char* reason;
};

/// These discards make a sender fail for good, so they are reported until the counters are cleared.
constexpr std::array lasting_causes{
    Cause{&Counters::mtu_discards, "they were longer than the link's MTU"},
    Cause{&Counters::vl_discards, "their service level maps to no lane that is in use"}};

constexpr std::array passing_causes{
    Cause{&Counters::head_of_queue_discards, "they waited too long at the head of a lane"},
    Cause{&Counters::lifetime_discards, "they waited too long in the switch"},
    Cause{&Counters::inactive_discards, "the link was not Active"},
    Cause{&Counters::unrouted, "the switch had no route for them"},
    Cause{&Counters::looping, "their route led back out of this port"},
    Cause{&Counters::malformed, "they were malformed"},
    Cause{&Counters::buffer_overruns, "the switch had no room for them"}};

} // namespace

void examine_losses(Examination& examination) {
    const Reading& now = examination.now;
    for (const PortReading& port : now.ports) {
        const Change& change = examination.change_of(port);
        if (const std::string loss =
                describe_black_hole(examination.change_of(examination.peer_of(port)), change);
            !loss.empty()) {
            examination.report("black-hole", port,
                               weft::format("from {}: {}", now.name_of(port.peer), loss));
        }
        if (const unsigned vls = starved_vls(change); vls != 0) {
            examination.has_found_starved_vl = true;
            examination.report(
                "starved-lane", port,
                weft::format(
                    "packets wait in VL{}, which has no weight in either arbitration table",
                    std::countr_zero(vls)));
        }
        for (const auto& [counter, reason] : lasting_causes) {
            if (port.counters.*counter != 0) {
                examination.report(
                    "discards", port,
                    weft::format("{} packets were discarded since the counters were cleared: {}",
                                 port.counters.*counter, reason));
            }
        }
    }
}

/// One setting of OpenSM's is the cause at every port, so there is one finding for each set of VLs.
void examine_weights(Examination& examination) {
    std::map<unsigned, std::vector<const PortReading*>> by_vls;
    for (const PortReading& port : examination.now.ports) {
        if (port.unweighted_vls != 0 && port.state == link::PortState::active &&
            !examination.has_found_starved_vl) {
            by_vls[port.unweighted_vls].push_back(&port);
        }
    }
    for (const auto& [vls, ports] : by_vls) {
        std::string names;
        for (unsigned rest = vls; rest != 0; rest &= rest - 1) {
            names += weft::format("{}VL{}", names.empty() ? "" : ", ", std::countr_zero(rest));
        }
        examination.report(
            "unweighted-lane", *ports.front(),
            weft::format("service levels map to {}, with no weight in either arbitration table{}, "
                         "so a program that used one would hang",
                         names,
                         ports.size() == 1
                             ? ""
                             : weft::format(", here and at {} more ports", ports.size() - 1)));
    }
}

void examine_other_discards(Examination& examination) {
    if (!examination.findings.empty()) {
        return;
    }
    for (const Change& change : examination.changes) {
        for (const auto& [counter, reason] : passing_causes) {
            if (const uint64_t count = change.growth(counter); count != 0) {
                examination.findings.push_back(
                    {"discards", examination.now.name_of(change.after.end),
                     weft::format("{} packets were discarded {}: {}", count,
                                  examination.period_of(change), reason)});
            }
        }
    }
}

} // namespace weft::telemetry
