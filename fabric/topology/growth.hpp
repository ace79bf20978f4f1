// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adds a leaf or a pod to a topology, as a copy of one that it has.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

/// The rates that most of the topology's nodes have.
link::Rates usual_rates_of(const Topology& topology);

/// Adds a switch like `model`, with hosts like those on it, named NAME-node1 and so on. Its cables
/// to other switches go to free ports of the same switches. Throws std::invalid_argument.
void add_leaf_like(Topology& topology, const std::string& name, uint32_t model);

/// The same for the whole pod that `model` is in: all that stays joined to it without the top tier
/// of switches. Its switches are named NAME-switch1 and so on.
void add_pod_like(Topology& topology, const std::string& name, uint32_t model);

} // namespace weft::fabric
