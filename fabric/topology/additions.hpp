// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adds nodes and cables to a topology from their text form in a lab file or a command. Mistakes
// throw std::invalid_argument.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

using Words = std::span<const std::string>;

/// `words` are NAME, then any of ports=, speed= and width=. `usual` gives the default rates.
uint32_t add_router(Topology& topology, Words words, link::Rates usual = {});
/// As add_router(), and also takes link=, pfc= and ecn=.
uint32_t add_switch(Topology& topology, Words words, link::Rates usual = {});
/// As add_router(), and also takes hcas=, link= and nic=. Returns the host's first HCA.
uint32_t add_host(Topology& topology, Words words, link::Rates usual = {});

/// NODE:PORT twice, then what read_cable() takes.
void add_cable(Topology& topology, Words words);
/// Cables `peer` to the first free port of the switch `node`, or of the host that `node` is in.
void attach(Topology& topology, uint32_t node, PortId peer);

/// Any of speed=, width=, medium=, length=, mtu= and rate=.
link::Cable read_cable(Words words, link::Cable otherwise);

} // namespace weft::fabric
