// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which rank runs each node of a fabric that is split.
#pragma once

#include "topology/topology.hpp"

#include <set>

namespace weft::fabric {

/// By node. Each rank gets a run of hosts, with about as many of the `heavy` ones as any other
/// rank; whole leaves, if there are enough. A switch goes with its first host, and those that have
/// none are dealt out in turn. Throws std::invalid_argument if the topology cannot be split.
std::vector<uint32_t> assign_ranks(const Topology& topology, const std::set<std::string>& heavy,
                                   uint32_t ranks);

} // namespace weft::fabric
