// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds packets that are not damaged and still do not arrive: they vanish on a link, are discarded
// by a port, or wait in a VL that the arbiter never serves.
#include "diagnosis/examination.hpp"

#include <bit>

namespace weft::telemetry {
namespace {

using link::Counters;

/// What a port has sent and the far port has not received. A counter that was cleared can make it
/// negative.
struct Shortfall {
    int64_t packets = 0;
    int64_t words = 0;

    static Shortfall at(const PortReading& port) {
        return {static_cast<int64_t>(port.counters.transmit_packets - port.packets_arrived),
                static_cast<int64_t>(port.counters.transmit_words - port.words_arrived)};
    }

    /// Whether the shortfall exceeds what can be in flight: what holds credit, and 4 SMPs on VL15.
    [[nodiscard]] bool is_lost(const PortReading& port) const {
        constexpr int64_t smps_on_their_way = 4;
        return packets > smps_on_their_way &&
               4 * words > int64_t{port.blocks_in_use} * link::block_size;
    }
};

/// Senders soon give up, so a link that now carries little is judged by its counters' totals. That
/// is skipped if the reverse direction received more than was sent, which shows that the two ports
/// were cleared or reset at different times.
std::string describe_black_hole(const Change& sender, const Change& receiver) {
    constexpr uint64_t enough_words = 4096;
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

void examine_other_discards(Examination& examination) {
    if (!examination.findings.empty()) {
        return;
    }
    for (const Change& change : examination.changes) {
        for (const auto& [counter, reason] : passing_causes) {
            if (const uint64_t count = change.growth(counter); count != 0) {
                examination.findings.push_back(
                    {"discards", examination.now.name_of(change.after.end),
                     weft::format("{} packets were discarded in {:.1f} s: {}", count,
                                  change.seconds(), reason)});
            }
        }
    }
}

} // namespace weft::telemetry
