// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adding to a topology from words, as in a lab file or a command. Mistakes throw
// std::invalid_argument.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

using Words = std::span<const std::string>;

/// NAME, then any of ports=, speed= and width=. What they leave out is as `usual`.
uint32_t add_router(Topology& topology, Words words, link::Rates usual = {});
/// The same, and link=, pfc= and ecn=.
uint32_t add_switch(Topology& topology, Words words, link::Rates usual = {});
/// As for a router, and hcas=, link= and nic=. Returns its first HCA.
uint32_t add_host(Topology& topology, Words words, link::Rates usual = {});

/// NODE:PORT twice, then what read_cable() takes.
void add_cable(Topology& topology, Words words);
/// Cables the first free port of a switch, or of the host that an HCA is in.
void attach(Topology& topology, uint32_t node, PortId peer);

/// Any of speed=, width=, medium=, length=, mtu= and rate=.
link::Cable read_cable(Words words, link::Cable otherwise);

} // namespace weft::fabric
