// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the specification, and so perfquery, calls each of a port's counters.
#pragma once

#include "link/counters.hpp"

#include <array>
#include <string_view>

namespace weft::link {

struct CounterName {
    std::string_view name;
    Counter counter;
};

inline constexpr auto counter_names = std::to_array<CounterName>({
    {"SymbolErrorCounter", &Counters::symbol_errors},
    {"LinkErrorRecoveryCounter", &Counters::link_recoveries},
    {"LinkDownedCounter", &Counters::link_downs},
    {"PortRcvErrors", &Counters::receive_errors},
    {"PortRcvRemotePhysicalErrors", &Counters::remote_physical_errors},
    {"PortRcvSwitchRelayErrors", &Counters::relay_errors},
    {"PortXmitDiscards", &Counters::transmit_discards},
    {"PortXmitConstraintErrors", &Counters::transmit_constraint_errors},
    {"PortRcvConstraintErrors", &Counters::receive_constraint_errors},
    {"LocalLinkIntegrityErrors", &Counters::link_integrity_errors},
    {"ExcessiveBufferOverrunErrors", &Counters::buffer_overruns},
    {"VL15Dropped", &Counters::vl15_dropped},
    {"PortXmitData", &Counters::transmit_words},
    {"PortRcvData", &Counters::receive_words},
    {"PortXmitPkts", &Counters::transmit_packets},
    {"PortRcvPkts", &Counters::receive_packets},
    {"PortXmitWait", &Counters::transmit_wait},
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
    {"PortLoopingErrors", &Counters::looping},
});

} // namespace weft::link
