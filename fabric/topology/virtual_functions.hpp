// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Gives HCAs virtual functions. firmware/hca/sriov.hpp says how the fabric sees them.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

/// Without ARI, a PCI device has eight functions.
constexpr unsigned most_vfs = 7;
/// The port of a card's switch that has its cable. The PF is on the next, and then each VF.
constexpr unsigned uplink_port = 1;

/// `text` is NODE=COUNT. The cable of each HCA that NODE names moves to a new switch, NODE-vswitch,
/// and each VF is a new host, from NODE-vf0 on. Throws std::invalid_argument.
void add_virtual_functions(Topology& topology, std::string_view text);

/// An HCA's VFs, in their order.
std::vector<uint32_t> virtual_functions_of(const Topology& topology, uint32_t hca);

} // namespace weft::fabric
