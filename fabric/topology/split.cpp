// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/split.hpp"

#include "base/refusal.hpp"

#include <algorithm>
#include <map>

namespace weft::fabric {
namespace {

/// Nodes that must go to the same rank.
struct Lot {
    std::vector<uint32_t> nodes;
    uint64_t weight = 0;
};

std::vector<Lot> make_lots(const Topology& topology, const std::set<std::string>& heavy,
                           bool by_leaf) {
    std::vector<Lot> lots;
    std::map<uint32_t, size_t> lot_of_leaf;
    for (const std::string& host : topology.hosts()) {
        const std::vector<uint32_t> adapters = topology.find(host);
        uint32_t leaf = adapters.front();
        if (const PortId end{leaf, topology.first_cabled_port(leaf)}; by_leaf && end.port != 0) {
            leaf = topology.cable_at(end)->other(end).node;
        }
        const size_t index = lot_of_leaf.try_emplace(leaf, lots.size()).first->second;
        lots.resize(lot_of_leaf.size());
        lots[index].nodes.insert(lots[index].nodes.end(), adapters.begin(), adapters.end());
        lots[index].weight += heavy.contains(host) ? Topology::most_nodes : 1;
    }
    return lots;
}

std::optional<uint32_t> first_host_of(const Topology& topology, uint32_t node) {
    for (PortId end{node, 1}; end.port <= topology.nodes()[node].ports; ++end.port) {
        const Topology::Cable* cable = topology.cable_at(end);
        if (cable != nullptr && topology.nodes()[cable->other(end).node].is_of_host()) {
            return cable->other(end).node;
        }
    }
    return std::nullopt;
}

} // namespace

std::vector<uint32_t> assign_ranks(const Topology& topology, const std::set<std::string>& heavy,
                                   uint32_t ranks) {
    if (topology.has_ethernet()) {
        refuse("a lab with Ethernet in it cannot be split over ranks");
    }
    std::vector<Lot> lots = make_lots(topology, heavy, true);
    if (lots.size() < ranks) {
        lots = make_lots(topology, heavy, false);
    }
    if (lots.size() < ranks) {
        refuse("there are {} ranks and only {} hosts", ranks, lots.size());
    }
    uint64_t total = 0;
    for (const Lot& lot : lots) {
        total += lot.weight;
    }
    std::vector<uint32_t> rank_of(topology.nodes().size());
    uint64_t before = 0;
    for (size_t index = 0, rank = 0; index < lots.size(); before += lots[index++].weight) {
        const bool has_its_share =
            (before + (lots[index].weight / 2)) * ranks >= (rank + 1) * total;
        rank += index != 0 && (has_its_share || lots.size() - index < ranks - rank) ? 1 : 0;
        for (const uint32_t node : lots[index].nodes) {
            rank_of[node] = rank;
        }
    }
    for (uint32_t node = 0, dealt = 0; node < rank_of.size(); ++node) {
        if (const Topology::Node& each = topology.nodes()[node];
            each.is_switch() || each.is_router()) {
            const std::optional<uint32_t> host = first_host_of(topology, node);
            rank_of[node] = host ? rank_of[*host] : dealt++ % ranks;
        }
    }
    for (const Topology::Cable& cable : topology.cables()) {
        for (const PortId end : {cable.a, cable.b}) {
            if (topology.nodes()[end.node].is_aggregation_node()) {
                rank_of[end.node] = rank_of[cable.other(end).node];
            }
        }
    }
    return rank_of;
}

} // namespace weft::fabric
