// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/paths.hpp"

#include "network/lockstep.hpp"

#include <set>

namespace weft::simulator {

Paths::Paths(Cluster& cluster) : cluster_(cluster) {
    for (uint32_t index = 0;
         const fabric::Topology::Node& node : cluster.fabric().topology().nodes()) {
        for (unsigned port = 1; port <= node.ports; ++port) {
            ends_.push_back({index, port});
        }
        ++index;
    }
}

std::vector<uint32_t> Paths::links_of(const Shape& shape) const {
    Walk walk;
    if (shape.tree != workload::none) {
        follow_tree(walk, shape.tree);
    } else {
        schedule_of(shape)->for_each_path([&](const workload::Message& message) {
            if (const std::optional<Connection::Terms> way = way_of(shape, message)) {
                follow(walk, *way);
            }
        });
    }
    return std::move(walk.links);
}

void Paths::add(Walk& walk, fabric::PortId end) const {
    if (const uint32_t link = cluster_.fabric().topology().index_of(end);
        walk.seen.insert(link).second) {
        walk.links.push_back(link);
    }
}

void Paths::follow(Walk& walk, Connection::Terms terms) const {
    const fabric::Fabric& fabric = cluster_.fabric();
    const fabric::PortId target = cluster_[terms.to].end;
    const fabric::PortId last = far_end(target);
    const Lid lid = cluster_[terms.to].lid;
    const uint8_t sl = cluster_.sl_of(terms.from, terms.to, terms.sl);
    // Adaptive routing has the same choices for all the hosts of a leaf.
    const uint32_t destination = (fabric.adaptive_sls() >> sl & 1) != 0 ? last.node : target.node;
    std::vector<fabric::PortId> ends{cluster_[terms.from].end};
    for (size_t next = 0; next < ends.size(); ++next) {
        add(walk, ends[next]);
        const uint32_t node = far_end(ends[next]).node;
        if (node == last.node || !fabric.topology().nodes()[node].is_infiniband_switch() ||
            !walk.passed.insert((uint64_t{node} << 32) | destination).second) {
            continue;
        }
        for (const unsigned port :
             at(fabric, node, [&] { return fabric.switch_at(node).outputs_for(lid, sl); })) {
            if (fabric.topology().cable_at({node, port}) != nullptr) {
                ends.push_back({node, port});
            }
        }
    }
    add(walk, last);
}

void Paths::follow_tree(Walk& walk, uint32_t tree) const {
    const fabric::Fabric& fabric = cluster_.fabric();
    const auto find_edges = [&] {
        std::vector<fabric::PortId> edges;
        for (uint32_t node = 0; node < fabric.topology().nodes().size(); ++node) {
            auto* each = fabric.node_as<switching::Switch>(node);
            if (each == nullptr) {
                continue;
            }
            for (const switching::Branch& branch : each->aggregator().branches()) {
                for (size_t index = 0; branch.job() == tree && index < branch.neighbors().size();
                     ++index) {
                    edges.push_back({node, branch.neighbors()[index].port});
                }
            }
        }
        return edges;
    };
    std::set<fabric::PortId> edges;
    for (const std::vector<fabric::PortId>& part : on_each_rank(fabric, find_edges)) {
        edges.insert(part.begin(), part.end());
    }
    for (const fabric::PortId end : edges) {
        add(walk, end);
        add(walk, far_end(end));
    }
}

} // namespace weft::simulator
