// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The parts of a topology that no cable joins. Each is a subnet of its own, which needs its own
// manager. An HCA forwards nothing, so its two ports may be on different islands.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

struct Island {
    /// A switch once, by its port 0, and each port of an HCA. An HCA with no cable is an island
    /// too.
    std::vector<PortId> members;

    /// Where a manager that runs on the host sits: on its first switch, or else at its first port.
    [[nodiscard]] PortId seat() const;
};

/// The largest comes first, and each has its members in the topology's order.
std::vector<Island> find_islands(const Topology& topology);

inline bool is_ethernet(const Topology& topology, const Island& island) {
    return topology.is_ethernet(island.members.front());
}

/// Names each, if there are several.
std::optional<std::string> describe_islands(const Topology& topology,
                                            const std::vector<Island>& islands);

/// Calls `visit` with `start` and with every member of its island, by way of the cables that
/// `passable` accepts an end of.
void explore(const Topology& topology, PortId start, const std::function<bool(PortId)>& passable,
             const std::function<void(PortId)>& visit);

} // namespace weft::fabric
