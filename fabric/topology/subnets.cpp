// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/subnets.hpp"

#include "base/refusal.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace weft::fabric {
namespace {

/// For each router that joins several islands, its first port in each.
using Borders = std::map<uint32_t, std::map<size_t, unsigned>>;

Borders find_borders(const Topology& topology, const std::vector<Island>& islands) {
    Borders borders;
    for (size_t island = 0; island < islands.size(); ++island) {
        for (const PortId member : islands[island].members) {
            if (topology.nodes()[member.node].is_router()) {
                borders[member.node].try_emplace(island, member.port);
            }
        }
    }
    std::erase_if(borders, [](const auto& router) { return router.second.size() < 2; });
    return borders;
}

/// Searches breadth-first from `target`, so that each router and each other subnet gets a shortest
/// route to its prefix.
void spread_prefix(Subnets& subnets, const Borders& borders, const Subnet& target) {
    std::vector<size_t> reached{target.island};
    for (size_t next = 0; next < reached.size(); ++next) {
        for (const auto& [router, ports] : borders) {
            const auto inner = ports.find(reached[next]);
            if (inner == ports.end() ||
                !subnets.routes[router].try_emplace(target.prefix, inner->second).second) {
                continue;
            }
            for (const auto& [island, port] : ports) {
                if (std::ranges::count(reached, island) == 0) {
                    reached.push_back(island);
                    std::ranges::find(subnets.all, island, &Subnet::island)
                        ->exits[target.prefix] = {router, port};
                }
            }
        }
    }
}

} // namespace

Subnets Subnets::of(const Topology& topology, const std::vector<Island>& islands,
                    const Seats& earlier) {
    constexpr uint64_t site_local = 0xfec0'0000'0000'0000;
    const Borders borders = find_borders(topology, islands);
    std::set<std::pair<PortId, size_t>> joined;
    for (const auto& ports : std::views::values(borders)) {
        for (const size_t island : std::views::keys(ports)) {
            joined.emplace(islands[island].members.front(), island);
        }
    }
    if (joined.size() > most) {
        refuse("routers join {} subnets, and the limit is {}", joined.size(), most);
    }
    Subnets subnets{.seats = earlier};
    for (const auto& [first, island] : joined) {
        auto seat = std::ranges::find_if(subnets.seats, [&](const auto& each) {
            return std::ranges::binary_search(islands[island].members, each.second);
        });
        if (seat == subnets.seats.end()) {
            seat =
                subnets.seats.emplace(site_local + subnets.seats.size() + 1, islands[island].seat())
                    .first;
        }
        subnets.all.push_back({island, seat->first});
    }
    for (const Subnet& target : subnets.all) {
        spread_prefix(subnets, borders, target);
    }
    return subnets;
}

} // namespace weft::fabric
