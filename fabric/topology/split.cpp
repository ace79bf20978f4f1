// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/split.hpp"

#include "base/refusal.hpp"
#include "topology/tiers.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::fabric {
namespace {

/// Nodes that must go to the same part.
struct Lot {
    std::vector<uint32_t> nodes;
    uint64_t weight = 0;
};

/// A card's VFs, and so the hosts that they are lent to, stay with the card.
uint32_t card_of(const Topology& topology, uint32_t node) {
    return topology.nodes()[node].physical_function.value_or(node);
}

std::vector<Lot> make_lots(const Topology& topology, const std::vector<std::string>& hosts,
                           const std::set<std::string>& heavy, bool by_leaf) {
    std::vector<Lot> lots;
    std::map<uint32_t, size_t> lot_of_leaf;
    for (const std::string& host : hosts) {
        const std::vector<uint32_t> adapters = topology.find(host);
        uint32_t leaf = card_of(topology, adapters.front());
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

/// Sets the part of each of the hosts' HCAs.
void deal_hosts(const Topology& topology, const std::vector<std::string>& hosts,
                const std::set<std::string>& heavy, uint32_t parts,
                std::vector<uint32_t>& part_of) {
    std::vector<Lot> lots = make_lots(topology, hosts, heavy, true);
    if (lots.size() < parts) {
        lots = make_lots(topology, hosts, heavy, false);
    }
    uint64_t total = 0;
    for (const Lot& lot : lots) {
        total += lot.weight;
    }
    uint64_t before = 0;
    for (size_t index = 0, part = 0; index < lots.size(); before += lots[index++].weight) {
        const bool has_its_share =
            (before + (lots[index].weight / 2)) * parts >= (part + 1) * total;
        part += index != 0 && (has_its_share || lots.size() - index < parts - part) ? 1 : 0;
        for (const uint32_t node : lots[index].nodes) {
            part_of[node] = part;
        }
    }
}

std::vector<uint32_t> neighbors_of(const Topology& topology, uint32_t node) {
    std::vector<uint32_t> all;
    for (PortId end{node, 1}; end.port <= topology.nodes()[node].ports; ++end.port) {
        if (const Topology::Cable* cable = topology.cable_at(end)) {
            all.push_back(cable->other(end).node);
        }
    }
    return all;
}

/// Sets the part of each of `nodes` that is in no host, from the hosts up.
void deal_switches(const Topology& topology, std::vector<uint32_t> nodes, uint32_t parts,
                   std::vector<uint32_t>& part_of) {
    const Tiers tiers{topology};
    const std::set<uint32_t> members{nodes.begin(), nodes.end()};
    std::erase_if(nodes, [&](uint32_t node) { return topology.nodes()[node].is_of_host(); });
    std::ranges::stable_sort(nodes, {}, [&](uint32_t node) {
        return topology.nodes()[node].is_aggregation_node() ? UINT32_MAX : tiers.of(node);
    });
    for (uint32_t dealt = 0; const uint32_t node : nodes) {
        const bool is_in_switch = topology.nodes()[node].is_aggregation_node();
        std::vector<uint32_t> below = neighbors_of(topology, node);
        std::erase_if(below, [&](uint32_t other) {
            return !members.contains(other) ||
                   (!is_in_switch && !topology.nodes()[other].is_of_host() &&
                    (tiers.of(other) >= tiers.of(node) ||
                     topology.nodes()[other].is_aggregation_node()));
        });
        const auto is_with_first = [&](uint32_t other) {
            return part_of[other] == part_of[below.front()];
        };
        const bool follows = !below.empty() && (topology.nodes()[below.front()].is_of_host() ||
                                                std::ranges::all_of(below, is_with_first));
        part_of[node] = follows ? part_of[below.front()] : dealt++ % parts;
    }
}

} // namespace

void split(Topology& topology, const SplitTerms& terms, uint32_t own_rank) {
    std::vector<std::string> hosts = topology.hosts();
    if (terms.ranks > 1 && hosts.size() < terms.ranks) {
        refuse("there are {} ranks and only {} hosts", terms.ranks, hosts.size());
    }
    std::vector<uint32_t> nodes(topology.nodes().size());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::vector<uint32_t> rank_of(nodes.size());
    deal_hosts(topology, hosts, terms.heavy, terms.ranks, rank_of);
    deal_switches(topology, nodes, terms.ranks, rank_of);
    for (const uint32_t node : terms.on_first_rank) {
        for (const uint32_t each : topology.find(topology.nodes()[node].name)) {
            rank_of[each] = 0;
        }
    }

    // Every rank works out every other's shards too, so that all agree on which cables cross.
    std::vector<uint32_t> shard_of(nodes.size());
    for (uint32_t rank = 0; rank < terms.ranks && terms.shards > 1; ++rank) {
        std::vector<std::string> own_hosts;
        std::ranges::copy_if(hosts, std::back_inserter(own_hosts), [&](const std::string& host) {
            return rank_of[topology.find(host).front()] == rank;
        });
        std::vector<uint32_t> own_nodes;
        std::ranges::copy_if(nodes, std::back_inserter(own_nodes),
                             [&](uint32_t node) { return rank_of[node] == rank; });
        deal_hosts(topology, own_hosts, terms.heavy, terms.shards, shard_of);
        deal_switches(topology, own_nodes, terms.shards, shard_of);
    }
    for (const std::string& host : terms.in_first_shard) {
        for (const uint32_t node : topology.find(host)) {
            shard_of[card_of(topology, node)] = 0;
        }
    }
    for (const uint32_t node : nodes) {
        topology.place(node,
                       rank_of[node] != own_rank ? std::optional{rank_of[node]} : std::nullopt,
                       shard_of[card_of(topology, node)]);
    }
}

} // namespace weft::fabric
