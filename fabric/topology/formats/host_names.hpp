// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Infers which HCAs share a host. InfiniBand has no notion of a host, but Linux sets each HCA's
// description to "HOSTNAME DEVICE" at boot. Until then the HCA has its factory description.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

/// Names hosts and switches after their descriptions, or after their GUIDs where a description
/// gives no usable name or clashes with another. A node that has a name already, from a node-name
/// map, keeps as much of that as a name can hold.
void choose_names(std::vector<Topology::Node>& nodes);

} // namespace weft::fabric
