// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The islands that routers join. Each is given a subnet prefix, and a route to each of the others.
#pragma once

#include "topology/islands.hpp"

#include <map>

namespace weft::fabric {

struct Subnet {
    size_t island;
    uint64_t prefix;
    /// For each prefix that can be reached, the router's port in this subnet that leads there.
    std::map<uint64_t, PortId> exits;
};

struct Subnets {
    /// In the order of their first nodes, with the prefixes fec0:0:0:1, fec0:0:0:2 and so on.
    std::vector<Subnet> all;
    /// For each router, the port that leads to each prefix by the fewest routers.
    std::map<uint32_t, std::map<uint64_t, unsigned>> routes;

    static constexpr size_t most = 64;

    /// The port of each subnet's manager, by subnet prefix.
    using Seats = std::map<uint64_t, PortId>;
    Seats seats;

    /// After a topology change, an island that contains an `earlier` manager's port keeps that
    /// prefix, as its manager does. Throws std::invalid_argument if there are over 64 subnets.
    static Subnets of(const Topology& topology, const std::vector<Island>& islands,
                      const Seats& earlier = {});
};

} // namespace weft::fabric
