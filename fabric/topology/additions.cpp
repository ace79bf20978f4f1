// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/additions.hpp"

#include "base/refusal.hpp"
#include "topology/parse.hpp"

namespace weft::fabric {
namespace {

Options options_after_name(Words words) {
    if (words.empty()) {
        refuse("a node needs a name");
    }
    return Options{words.subspan(1)};
}

} // namespace

uint32_t add_switch(Topology& topology, Words words, link::Rates usual) {
    Options options = options_after_name(words);
    const unsigned ports = options.take_count("ports", 36, Topology::most_ports_of_a_node);
    const link::Rates rates = options.take_rates(usual);
    const LinkLayer link = options.take_switch_link({});
    options.finish();
    return topology.add_switch(words.front(), ports, rates, link);
}

uint32_t add_router(Topology& topology, Words words, link::Rates usual) {
    Options options = options_after_name(words);
    const unsigned ports = options.take_count("ports", 2, Topology::most_ports_of_a_node, 2);
    const link::Rates rates = options.take_rates(usual);
    options.finish();
    return topology.add_router(words.front(), ports, rates);
}

uint32_t add_host(Topology& topology, Words words, link::Rates usual) {
    Options options = options_after_name(words);
    const unsigned hcas = options.take_count("hcas", 1, Topology::most_hcas_of_a_vm);
    const std::optional<std::string> nic = options.take("nic");
    if (nic && !same_letters(*nic, "virtio")) {
        refuse("the one kind of ordinary NIC is virtio, not {}", quote(*nic));
    }
    const LinkLayer link =
        options.take_link({.kind = nic ? LinkLayer::ethernet : LinkLayer::infiniband,
                           .is_plain_nic = nic.has_value()});
    const unsigned ports = options.take_count("ports", link.kind == LinkLayer::both ? 2 : 1,
                                              Topology::most_ports_of_an_hca);
    const link::Rates rates = options.take_rates(usual);
    options.finish();
    return topology.add_host(words.front(), hcas, ports, rates, link);
}

link::Cable read_cable(Words words, link::Cable otherwise) {
    Options options{words};
    otherwise.rates = options.take_rates(otherwise.rates);
    const link::Cable cable = options.take_cable(otherwise);
    options.finish();
    return cable;
}

void add_cable(Topology& topology, Words words) {
    if (words.size() < 2) {
        refuse("a cable has two ends, as in \"node1:1 switch1:3\"");
    }
    const PortId a = topology.find_port(words[0]);
    const PortId b = topology.find_port(words[1]);
    topology.add_cable(a, b, read_cable(words.subspan(2), topology.usual_cable(a, b)));
}

void attach(Topology& topology, uint32_t node, PortId peer) {
    for (const uint32_t each : topology.find(topology.nodes()[node].name)) {
        for (PortId end{each, 1}; end.port <= topology.nodes()[each].ports; ++end.port) {
            const bool is_other_kind = topology.nodes()[each].link.kind == LinkLayer::both &&
                                       topology.is_ethernet(end) != topology.is_ethernet(peer);
            if (topology.cable_at(end) == nullptr && !is_other_kind) {
                topology.add_cable(end, peer, topology.usual_cable(end, peer));
                return;
            }
        }
    }
    refuse("{} has no port left for a cable to {}", topology.nodes()[node].name,
           topology.name_of(peer));
}

} // namespace weft::fabric
