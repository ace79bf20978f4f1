// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Divides a fabric among ranks, and each rank's part among shards.
#pragma once

#include "topology/topology.hpp"

#include <set>

namespace weft::fabric {

struct SplitTerms {
    uint32_t ranks = 1;
    uint32_t shards = 1;         ///< on each rank; some stay empty if there are too few hosts
    std::set<std::string> heavy; ///< hosts that are spread evenly before the others are
    std::set<std::string> in_first_shard; ///< hosts, on whichever rank they are
    std::set<uint32_t> on_first_rank;     ///< nodes
};

/// Sets each node's place, as `own_rank` sees it. Each part gets consecutive hosts, and whole
/// leaves if there are enough. A leaf goes with its first host. Any other switch goes with the
/// switches below it if those are all in one part, and is otherwise dealt out in turn. Throws
/// std::invalid_argument if there are more ranks than hosts.
void split(Topology& topology, const SplitTerms& terms, uint32_t own_rank = 0);

} // namespace weft::fabric
