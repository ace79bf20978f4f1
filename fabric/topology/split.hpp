// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which rank runs each node of a fabric that is split.
#pragma once

#include "topology/topology.hpp"

#include <set>

namespace weft::fabric {

/// Returns each node's rank. Each rank gets consecutive hosts, with an even share of the `heavy`
/// ones, and whole leaves if there are enough. A switch goes with its first host; switches with no
/// host are assigned round-robin. Throws std::invalid_argument if the topology cannot be split.
std::vector<uint32_t> assign_ranks(const Topology& topology, const std::set<std::string>& heavy,
                                   uint32_t ranks);

} // namespace weft::fabric
