// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Islands are the connected components of a topology. Each is a subnet, which needs its own subnet
// manager. An HCA forwards nothing, so its two ports may be on different islands.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

struct Island {
    /// Each switch is listed once, as its port 0, and each HCA port separately. An HCA with no
    /// cable is an island too.
    std::vector<PortId> members;

    /// Where a native subnet manager attaches: the island's first switch, or else its first port.
    [[nodiscard]] PortId seat() const;
};

/// The largest comes first, and each has its members in the topology's order.
std::vector<Island> find_islands(const Topology& topology);

inline bool is_ethernet(const Topology& topology, const Island& island) {
    return topology.is_ethernet(island.members.front());
}

/// A warning that lists the islands, or nullopt if there are fewer than two.
std::optional<std::string> describe_islands(const Topology& topology,
                                            const std::vector<Island>& islands);

/// Calls `visit` with `start` and with every member of its island that can be reached through the
/// ports that `passable` accepts.
void explore(const Topology& topology, PortId start, const std::function<bool(PortId)>& passable,
             const std::function<void(PortId)>& visit);

} // namespace weft::fabric
