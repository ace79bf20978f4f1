// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/growth.hpp"

#include "base/refusal.hpp"
#include "topology/tiers.hpp"

#include <map>
#include <set>

namespace weft::fabric {
namespace {

using NodeSet = std::set<uint32_t>;

/// A card's switch stands for the HCA that it is in. Its VFs are not copied.
PortId past_card(const Topology& topology, PortId end) {
    const std::optional<uint32_t> hca = topology.nodes()[end.node].physical_function;
    return hca ? PortId{*hca, 1} : end;
}

std::vector<uint32_t> hcas_on(const Topology& topology, uint32_t leaf) {
    std::vector<uint32_t> hcas;
    for (const auto& [end, peer] : topology.links_of(leaf)) {
        if (const uint32_t node = past_card(topology, peer).node;
            topology.nodes()[node].is_of_host()) {
            hcas.push_back(node);
        }
    }
    return hcas;
}

/// The port of the same number if that is free, and otherwise the first free one after it.
PortId free_port_near(const Topology& topology, PortId wanted) {
    const unsigned ports = topology.nodes()[wanted.node].ports;
    for (unsigned step = 0; step < ports; ++step) {
        const PortId end{wanted.node, ((wanted.port - 1 + step) % ports) + 1};
        if (topology.cable_at(end) == nullptr) {
            return end;
        }
    }
    refuse("{} has too few free ports for the copy's cables", topology.name_of(wanted.node));
}

/// Returns each node's copy. A host's copy has only those of its HCAs that are among `nodes`.
std::map<uint32_t, uint32_t> copy_nodes(Topology& topology, const NodeSet& nodes,
                                        const std::string& name, bool is_pod) {
    std::map<uint32_t, uint32_t> copies;
    unsigned switches = 0;
    unsigned hosts = 0;
    for (const uint32_t index : nodes) {
        const Topology::Node node = topology.nodes()[index];
        if (node.is_switch()) {
            copies[index] =
                topology.add_switch(is_pod ? weft::format("{}-switch{}", name, ++switches) : name,
                                    node.ports, node.rates, node.link);
        } else if (!copies.contains(index)) {
            std::vector<uint32_t> hcas = topology.named(node.name);
            std::erase_if(hcas, [&](uint32_t each) { return !nodes.contains(each); });
            unsigned ports = 0;
            link::Rates rates = node.rates;
            for (const uint32_t each : hcas) {
                ports = std::max(ports, topology.nodes()[each].ports);
                rates = rates | topology.nodes()[each].rates;
            }
            uint32_t copy = topology.add_host(weft::format("{}-node{}", name, ++hosts), hcas.size(),
                                              ports, rates, node.link);
            for (const uint32_t each : hcas) {
                copies[each] = copy++;
            }
        }
    }
    return copies;
}

void copy_part(Topology& topology, const NodeSet& nodes, const std::string& name, bool is_pod) {
    const std::map<uint32_t, uint32_t> copies = copy_nodes(topology, nodes, name, is_pod);
    for (const auto& [model, copy] : copies) {
        if (!topology.nodes()[model].is_switch()) {
            continue;
        }
        for (const auto& [end, peer] : topology.links_of(model)) {
            const PortId own{copy, end.port};
            const PortId far = past_card(topology, peer);
            link::Cable cable = *topology.cable_at(end);
            cable.rates = link::Rates::all(); // a link that has trained badly is no model
            if (topology.cable_at(own) != nullptr) {
                continue;
            }
            if (copies.contains(far.node)) {
                topology.add_cable(own, {copies.at(far.node), far.port}, cable);
            } else if (topology.nodes()[far.node].is_switch()) {
                topology.add_cable(own, free_port_near(topology, far), cable);
            }
        }
    }
}

/// All that cables and shared hosts join to `start`, among the switches below the tier `top`.
NodeSet part_below(const Topology& topology, const Tiers& tiers, uint32_t start, unsigned top) {
    NodeSet part{start};
    for (std::vector<uint32_t> waiting{start}; !waiting.empty();) {
        const uint32_t index = waiting.back();
        const Topology::Node& node = topology.nodes()[index];
        waiting.pop_back();
        std::vector<uint32_t> next = topology.named(node.name);
        for (const auto& [end, peer] : topology.links_of(index)) {
            next.push_back(peer.node);
        }
        std::ranges::copy_if(next, std::back_inserter(waiting), [&](uint32_t each) {
            const Topology::Node& other = topology.nodes()[each];
            return (other.is_switch() || other.is_of_host()) && tiers.of(each) < top &&
                   part.insert(each).second;
        });
    }
    std::erase_if(part, [&](uint32_t each) { return topology.nodes()[each].physical_function; });
    return part;
}

void check_is_model(const Topology& topology, uint32_t model) {
    const Topology::Node& node = topology.nodes()[model];
    if (!node.is_switch() || node.physical_function) {
        refuse("{} is not a switch; name the leaf that the new one is to be like", node.name);
    }
}

} // namespace

link::Rates usual_rates_of(const Topology& topology) {
    std::map<std::pair<uint16_t, uint8_t>, size_t> counts;
    for (const Topology::Node& node : topology.nodes()) {
        ++counts[{node.rates.speeds, node.rates.widths}];
    }
    const auto [speeds, widths] = std::ranges::max_element(counts, {}, [](const auto& each) {
                                      return std::pair{each.second, each.first};
                                  })->first;
    return {widths, speeds};
}

void add_leaf_like(Topology& topology, const std::string& name, uint32_t model) {
    check_is_model(topology, model);
    NodeSet nodes{model};
    std::ranges::copy(hcas_on(topology, model), std::inserter(nodes, nodes.end()));
    copy_part(topology, nodes, name, false);
}

void add_pod_like(Topology& topology, const std::string& name, uint32_t model) {
    check_is_model(topology, model);
    const Tiers tiers{topology};
    for (const unsigned top : {3U, 2U}) {
        if (tiers.of(model) >= top) {
            continue;
        }
        const NodeSet pod = part_below(topology, tiers, model, top);
        // A spare leaf, which has no hosts, counts as a tier above the spines, but joins no pods.
        const auto leads_on = [&](const std::pair<PortId, PortId>& link) {
            return tiers.of(link.second.node) == top &&
                   (top == 2 ||
                    std::ranges::any_of(topology.links_of(link.second.node), [&](const auto& next) {
                        return !pod.contains(next.second.node) && tiers.of(next.second.node) != 0;
                    }));
        };
        if (std::ranges::any_of(pod, [&](uint32_t node) {
                return std::ranges::any_of(topology.links_of(node), leads_on);
            })) {
            copy_part(topology, pod, name, true);
            return;
        }
    }
    refuse("{} is in no pod, since no tier of switches is above it", topology.name_of(model));
}

} // namespace weft::fabric
