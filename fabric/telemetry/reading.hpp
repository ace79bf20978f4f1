// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a monitor could learn of a fabric by asking each node for PortInfo, its P_Key table and its
// counters, with the cabling as it is meant to be. Nothing in it tells of an injected fault.
#pragma once

#include "link/port.hpp"
#include "topology/topology.hpp"

namespace weft::telemetry {

using fabric::PortId;
using Seconds = std::chrono::duration<double>;

struct PortReading {
    PortId end;
    PortId peer;
    link::Time time{};         ///< when it was read
    link::Time running_time{}; ///< the clock that PortXmitWait is counted by
    link::PortState state{};
    bool is_ethernet = false;
    link::Rates supported;
    link::Rates active;
    link::Time round_trip{};
    uint32_t queued = 0;        ///< packets, on all VLs
    uint32_t blocks_in_use = 0; ///< credit blocks, on all VLs
    uint8_t unweighted_vls = 0; ///< mask of VLs that an SL maps to, with no arbitration weight
    uint8_t starved_vls = 0;    ///< mask of VLs with packets queued but no arbitration weight
    /// The peer port's receive counters, read at the same moment.
    uint64_t packets_arrived = 0;
    uint64_t words_arrived = 0;

    // These describe the end port: the port itself on an HCA, or port 0 on a switch.
    Guid guid{};
    Lid lid{};
    uint8_t lmc = 0;
    Lid manager_lid{};
    bool has_manager = false; ///< IsSM
    uint16_t pkey_violations = 0;

    /// Always true on an HCA; true on a switch if partition enforcement is enabled.
    bool checks_pkeys = false;
    std::array<PKey, management::EndPort::pkey_capacity> pkeys{};
    link::Counters counters;

    [[nodiscard]] bool is_up() const { return state != link::PortState::down; }
};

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

struct Reading {
    std::vector<fabric::NodeInfo> nodes;
    std::vector<PortReading> ports; ///< those with a cable, in order

    /// Null if the port had no cable.
    [[nodiscard]] const PortReading* find(PortId end) const;
    [[nodiscard]] std::span<const PortReading> ports_of(uint32_t node) const;
    [[nodiscard]] bool is_on_switch(PortId end) const { return nodes[end.node].is_switch(); }
    /// Also true for a router's port.
    [[nodiscard]] bool is_on_host(PortId end) const {
        return !is_on_switch(end) && !nodes[end.node].is_aggregation_node;
    }
    [[nodiscard]] std::string name_of(uint32_t node) const { return nodes[node].name; }
    [[nodiscard]] std::string name_of(PortId end) const;
};

/// How a port has changed from one reading to the next.
struct Change {
    const PortReading& before;
    const PortReading& after;

    [[nodiscard]] double seconds() const { return Seconds{after.time - before.time}.count(); }
    /// The counter's increase. A counter that has fallen is taken to have been cleared in between.
    [[nodiscard]] uint64_t growth(link::Counter counter) const {
        const uint64_t now = after.counters.*counter;
        return now >= before.counters.*counter ? now - before.counters.*counter : now;
    }
    [[nodiscard]] double rate(link::Counter counter) const {
        return seconds() > 0 ? static_cast<double>(growth(counter)) / seconds() : 0;
    }
    [[nodiscard]] double transmit_bits() const {
        return 32 * rate(&link::Counters::transmit_words);
    }
    [[nodiscard]] double receive_bits() const { return 32 * rate(&link::Counters::receive_words); }
    /// The fraction of the time in which the port had data to send and no credit.
    [[nodiscard]] double waiting() const {
        const link::Time ran = std::max(after.running_time - before.running_time, link::Time{1});
        return std::min(static_cast<double>(growth(&link::Counters::transmit_wait)) /
                            static_cast<double>(ran.count()),
                        1.0);
    }
    /// Errors per second, summed over error_counters.
    [[nodiscard]] double errors() const;
};

inline constexpr std::array error_counters{
    &link::Counters::symbol_errors,
    &link::Counters::link_recoveries,
    &link::Counters::link_downs,
    &link::Counters::receive_errors,
    &link::Counters::remote_physical_errors,
    &link::Counters::relay_errors,
    &link::Counters::transmit_discards,
    &link::Counters::transmit_constraint_errors,
    &link::Counters::receive_constraint_errors,
    &link::Counters::link_integrity_errors,
    &link::Counters::buffer_overruns,
    &link::Counters::vl15_dropped,
};

/// One Change for each port of `after`, in order. A port that `before` lacks shows no change.
std::vector<Change> changes_between(const Reading& before, const Reading& after);

} // namespace weft::telemetry
