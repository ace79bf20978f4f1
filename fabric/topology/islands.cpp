// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/islands.hpp"

#include "base/format.hpp"

#include <unordered_set>

namespace weft::fabric {
namespace {

uint32_t key_of(PortId member) { return member.node << 8 | member.port; }

PortId member_at(const Topology& topology, PortId end) {
    return {end.node, topology.nodes()[end.node].is_switch() ? 0 : end.port};
}

std::string describe_island(const Topology& topology, const Island& island) {
    constexpr size_t named = 3;
    std::string text;
    for (const PortId member :
         std::span{island.members}.first(std::min(named, island.members.size()))) {
        const bool is_router = topology.nodes()[member.node].is_router();
        text += (text.empty() ? "" : ", ") +
                (is_router ? topology.name_of(member) : topology.name_of(member.node));
    }
    return island.members.size() > named
               ? weft::format("{} and {} more", text, island.members.size() - named)
               : text;
}

} // namespace

PortId Island::seat() const {
    const auto found = std::ranges::find(members, 0, &PortId::port);
    return found == members.end() ? members.front() : *found;
}

void explore(const Topology& topology, PortId start, const std::function<bool(PortId)>& passable,
             const std::function<void(PortId)>& visit) {
    std::vector<PortId> waiting{member_at(topology, start)};
    std::unordered_set<uint32_t> seen{key_of(waiting.front())};
    while (!waiting.empty()) {
        const PortId member = waiting.back();
        waiting.pop_back();
        visit(member);
        const unsigned last = member.port == 0 ? topology.nodes()[member.node].ports : member.port;
        for (PortId end{member.node, std::max(member.port, 1U)}; end.port <= last; ++end.port) {
            if (const Topology::Cable* cable = topology.cable_at(end);
                cable != nullptr && passable(end)) {
                if (const PortId next = member_at(topology, cable->other(end));
                    seen.insert(key_of(next)).second) {
                    waiting.push_back(next);
                }
            }
        }
    }
}

std::vector<Island> find_islands(const Topology& topology) {
    std::vector<Island> islands;
    std::unordered_set<uint32_t> placed;
    for (uint32_t node = 0; node < topology.nodes().size(); ++node) {
        const bool is_loose = topology.first_cabled_port(node) == 0;
        for (PortId end{node, 1}; end.port <= topology.nodes()[node].ports; ++end.port) {
            if ((topology.cable_at(end) == nullptr && (!is_loose || end.port != 1)) ||
                placed.contains(key_of(member_at(topology, end)))) {
                continue;
            }
            Island& island = islands.emplace_back();
            explore(
                topology, end, [](PortId) { return true; },
                [&](PortId member) {
                    placed.insert(key_of(member));
                    island.members.push_back(member);
                });
            std::ranges::sort(island.members);
        }
    }
    std::ranges::stable_sort(islands, std::greater{},
                             [](const Island& island) { return island.members.size(); });
    return islands;
}

std::optional<std::string> describe_islands(const Topology& topology,
                                            const std::vector<Island>& islands) {
    constexpr size_t listed = 20;
    if (islands.size() < 2) {
        return std::nullopt;
    }
    std::string text = weft::format(
        "the fabric is {} islands, and a subnet manager reaches only its own:", islands.size());
    for (size_t number = 1;
         const Island& island : std::span{islands}.first(std::min(listed, islands.size()))) {
        text += weft::format("\n  {}. {}", number++, describe_island(topology, island));
    }
    return islands.size() > listed
               ? weft::format("{}\n  and {} more", text, islands.size() - listed)
               : text;
}

} // namespace weft::fabric
