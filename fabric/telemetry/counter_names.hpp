// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The names of all counters: for faults, the API and metrics.
#pragma once

#include "link/counters.hpp"

#include <array>
#include <string_view>
#include <weft/commands.h>

namespace weft::telemetry {

using link::Counters;

struct PortCounter {
    enum Unit : uint8_t { events, words, nanoseconds };

    std::string_view name; ///< as the specification and perfquery have it
    link::Counter counter;
    std::string_view key; ///< in "weft status" and in metrics; empty if they leave it out
    Unit unit = events;

    /// The counter's value, with 4-byte words converted to bytes.
    [[nodiscard]] uint64_t value_in(const Counters& all) const {
        return all.*counter * (unit == words ? 4 : 1);
    }
};

inline constexpr auto port_counters = std::to_array<PortCounter>({
    {"SymbolErrorCounter", &Counters::symbol_errors, "symbol_errors"},
    {"LinkErrorRecoveryCounter", &Counters::link_recoveries, "link_recoveries"},
    {"LinkDownedCounter", &Counters::link_downs, "link_downs"},
    {"PortRcvErrors", &Counters::receive_errors, "receive_errors"},
    {"PortRcvRemotePhysicalErrors", &Counters::remote_physical_errors, "remote_physical_errors"},
    {"PortRcvSwitchRelayErrors", &Counters::relay_errors, "relay_errors"},
    {"PortXmitDiscards", &Counters::transmit_discards, "transmit_discards"},
    {"PortXmitConstraintErrors", &Counters::transmit_constraint_errors,
     "transmit_constraint_errors"},
    {"PortRcvConstraintErrors", &Counters::receive_constraint_errors, "receive_constraint_errors"},
    {"LocalLinkIntegrityErrors", &Counters::link_integrity_errors, "link_integrity_errors"},
    {"ExcessiveBufferOverrunErrors", &Counters::buffer_overruns, "buffer_overruns"},
    {"VL15Dropped", &Counters::vl15_dropped, "vl15_dropped_packets"},
    {"PortXmitData", &Counters::transmit_words, "transmit_bytes", PortCounter::words},
    {"PortRcvData", &Counters::receive_words, "receive_bytes", PortCounter::words},
    {"PortXmitPkts", &Counters::transmit_packets, "transmit_packets"},
    {"PortRcvPkts", &Counters::receive_packets, "receive_packets"},
    {"PortXmitWait", &Counters::transmit_wait, "transmit_wait", PortCounter::nanoseconds},
    {"PortUnicastXmitPkts", &Counters::unicast_transmit_packets},
    {"PortUnicastRcvPkts", &Counters::unicast_receive_packets},
    {"PortMulticastXmitPkts", &Counters::multicast_transmit_packets},
    {"PortMulticastRcvPkts", &Counters::multicast_receive_packets},
    {"PortInactiveDiscards", &Counters::inactive_discards},
    {"PortNeighborMTUDiscards", &Counters::mtu_discards},
    {"PortSwLifetimeLimitDiscards", &Counters::lifetime_discards},
    {"PortSwHOQLifetimeLimitDiscards", &Counters::head_of_queue_discards},
    {"PortLocalPhysicalErrors", &Counters::damaged},
    {"PortMalformedPktErrors", &Counters::malformed},
    {"PortDLIDMappingErrors", &Counters::unrouted},
    {"PortVLMappingErrors", &Counters::vl_discards},
    {"PortLoopingErrors", &Counters::looping},
});

// The HCA's own counters, as the driver names them in hw_counters: per port, then per device.
inline constexpr auto transport_counters =
    std::to_array<std::pair<std::string_view, weft_counter>>({
        {"rx_write_requests", WEFT_COUNTER_WRITE_REQUESTS},
        {"rx_read_requests", WEFT_COUNTER_READ_REQUESTS},
        {"rx_atomic_requests", WEFT_COUNTER_ATOMIC_REQUESTS},
        {"duplicate_request", WEFT_COUNTER_DUPLICATE_REQUESTS},
        {"out_of_sequence", WEFT_COUNTER_OUT_OF_SEQUENCE},
        {"out_of_buffer", WEFT_COUNTER_OUT_OF_BUFFER},
        {"packet_seq_err", WEFT_COUNTER_SEQUENCE_NAKS},
        {"implied_nak_seq_err", WEFT_COUNTER_IMPLIED_NAKS},
        {"rnr_nak_retry_err", WEFT_COUNTER_RNR_NAKS},
        {"local_ack_timeout_err", WEFT_COUNTER_ACK_TIMEOUTS},
        {"req_errors", WEFT_COUNTER_REQUESTER_ERRORS},
        {"resp_errors", WEFT_COUNTER_RESPONDER_ERRORS},
        {"rx_undeliverable", WEFT_COUNTER_UNDELIVERABLE},
        {"rx_fecn", WEFT_COUNTER_FECNS},
        {"rx_becn", WEFT_COUNTER_BECNS},
        {"rx_early", WEFT_COUNTER_EARLY_PACKETS},
        {"rx_icrc_encapsulated", WEFT_COUNTER_BAD_ICRCS},
        {"np_ecn_marked_roce_packets", WEFT_COUNTER_ECN_MARKS},
        {"np_cnp_sent", WEFT_COUNTER_CNPS_SENT},
        {"rp_cnp_handled", WEFT_COUNTER_CNPS_HANDLED},
        {"rp_cnp_ignored", WEFT_COUNTER_CNPS_IGNORED},
    });
static_assert(transport_counters.size() == WEFT_COUNTERS);

inline constexpr auto device_counters =
    std::to_array<std::pair<std::string_view, weft_device_counter>>({
        {"ram_read_bytes", WEFT_COUNTER_RAM_READ_BYTES},
        {"ram_write_bytes", WEFT_COUNTER_RAM_WRITE_BYTES},
        {"peer_read_bytes", WEFT_COUNTER_PEER_READ_BYTES},
        {"peer_write_bytes", WEFT_COUNTER_PEER_WRITE_BYTES},
        {"dm_read_bytes", WEFT_COUNTER_OWN_READ_BYTES},
        {"dm_write_bytes", WEFT_COUNTER_OWN_WRITE_BYTES},
        {"page_faults", WEFT_COUNTER_PAGE_FAULTS},
        {"failed_page_faults", WEFT_COUNTER_FAILED_PAGE_FAULTS},
        {"page_invalidations", WEFT_COUNTER_INVALIDATIONS},
    });
static_assert(device_counters.size() == WEFT_DEVICE_COUNTERS);

} // namespace weft::telemetry
