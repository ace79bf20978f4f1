// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a port counts. The performance agent reports these.
#pragma once

#include <cstdint>

namespace weft::link {

struct Counters;
/// A pointer to one of the counters.
using Counter = uint64_t Counters::*;

struct Counters {
    uint64_t transmit_words = 0; ///< 4-byte words, from the LRH to the ICRC
    uint64_t receive_words = 0;
    uint64_t transmit_packets = 0;
    uint64_t receive_packets = 0;
    uint64_t unicast_transmit_packets = 0;
    uint64_t unicast_receive_packets = 0;
    uint64_t transmit_wait = 0; ///< nanoseconds with data queued and no credit to send it
    uint64_t multicast_transmit_packets = 0;
    uint64_t multicast_receive_packets = 0;

    uint64_t transmit_discards = 0; ///< a total; the next five count some of its causes
    uint64_t vl_discards = 0;
    uint64_t inactive_discards = 0;
    uint64_t mtu_discards = 0;
    uint64_t lifetime_discards = 0;
    uint64_t head_of_queue_discards = 0;

    uint64_t receive_errors = 0; ///< damaged, malformed, misaddressed, or on a VL not in use
    uint64_t damaged = 0;
    uint64_t malformed = 0;
    uint64_t relay_errors = 0; ///< packets that could not be forwarded: unrouted or looping
    uint64_t unrouted = 0;
    uint64_t looping = 0; ///< routed back out of its input port, or out of hops at a router

    uint64_t transmit_constraint_errors = 0; ///< failed partition checks
    uint64_t receive_constraint_errors = 0;
    uint64_t vl15_dropped = 0;
    uint64_t link_downs = 0;
    uint64_t symbol_errors = 0;
    uint64_t link_recoveries = 0;
    uint64_t link_integrity_errors = 0;
    uint64_t remote_physical_errors = 0; ///< never counted, only set so that a monitor can find it

    // On Ethernet.
    uint64_t buffer_overruns = 0; ///< frames dropped because a switch's buffer was full
    uint64_t pauses_sent = 0;     ///< PFC frames, including those that end a pause
    uint64_t pauses_received = 0;
    uint64_t paused_time = 0; ///< nanoseconds with at least one priority paused
    uint64_t ecn_marks = 0;

    friend bool operator==(const Counters&, const Counters&) = default;

    void discard(Counter cause, uint64_t packets = 1) {
        transmit_discards += packets;
        this->*cause += packets;
    }
};

} // namespace weft::link
