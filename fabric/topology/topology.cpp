// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Building a topology.
#include "topology/topology.hpp"

#include "base/refusal.hpp"

#include <weft/registers.h>

namespace weft::fabric {
namespace {

/// FDR10 is proprietary to Mellanox, and stock tools query it only if NodeInfo has a Mellanox
/// device ID. So a node with FDR10 gets such an ID.
void make_fdr10_visible(Topology::Node& node) {
    constexpr uint16_t switch_x = 0xc738;
    constexpr uint16_t connect_x3 = 0x1003;
    uint16_t& id = node.identity.device_id;
    if ((node.rates.speeds & link::fdr10) != 0 && (id == 0 || id == WEFT_PCI_DEVICE)) {
        id = node.is_switch() ? switch_x : connect_x3;
    }
}

} // namespace

/// The GUIDs start with 06 and not the usual 02 because the kernel's SRP target uses its GUID as a
/// service ID, and service IDs that start with 02 are reserved.
Guid make_guid(unsigned kind, uint32_t number, unsigned adapter) {
    return Guid{uint64_t{management::own_vendor_id} << 40 | uint64_t{kind} << 40 |
                uint64_t{number} << 16 | adapter << 8};
}

/// Either test is enough: "ibnetdiscover -p" has no device IDs, and a name map hides descriptions.
bool Topology::Node::is_aggregation_node() const {
    constexpr uint32_t mellanox = 0x2c9;
    constexpr uint16_t sharp = 0xcf09;
    return type == wire::NodeType::channel_adapter &&
           ((identity.vendor_id == mellanox && identity.device_id == sharp) ||
            identity.description.ends_with(" Aggregation Node"));
}

Topology::Topology(std::vector<Node> nodes, const std::vector<Cable>& cables) {
    nodes_.reserve(nodes.size());
    for (Node& node : nodes) {
        add_node(std::move(node));
    }
    for (const Cable& cable : cables) {
        add_cable(cable.a, cable.b, cable);
    }
}

const Topology::Cable* Topology::cable_at(PortId end) const {
    const uint32_t index = cable_of_port_[index_of(end)];
    return index == no_cable ? nullptr : &cables_[index];
}

std::vector<std::pair<PortId, PortId>> Topology::links_of(uint32_t node) const {
    std::vector<std::pair<PortId, PortId>> links;
    for (PortId end{node, 1}; end.port <= nodes_[node].ports; ++end.port) {
        if (const Cable* cable = cable_at(end)) {
            links.emplace_back(end, cable->other(end));
        }
    }
    return links;
}

unsigned Topology::first_cabled_port(uint32_t node) const {
    for (unsigned port = 1; port <= nodes_[node].ports; ++port) {
        if (cable_at({node, port}) != nullptr) {
            return port;
        }
    }
    return 0;
}

bool Topology::has_ethernet() const {
    return std::ranges::any_of(
        nodes_, [](const Node& node) { return node.link.kind != LinkLayer::infiniband; });
}

std::vector<PortId> Topology::cabled_ports() const {
    std::vector<PortId> ends;
    for (const Cable& cable : cables_) {
        ends.insert(ends.end(), {cable.a, cable.b});
    }
    return ends;
}

void Topology::check_room(size_t nodes, unsigned ports_of_each) const {
    if (ports_of_each < 1 || ports_of_each > most_ports_of_a_node) {
        refuse("a node has from 1 to {} ports, not {}", most_ports_of_a_node, ports_of_each);
    }
    if (nodes_.size() + nodes > most_nodes) {
        refuse("there are more than {} switches and HCAs, which is all the LIDs of a subnet",
               most_nodes);
    }
    if (cable_of_port_.size() + (nodes * ports_of_each) > most_ports) {
        refuse("there are more than {} ports, which is the limit", most_ports);
    }
}

uint32_t Topology::add_node(Node node) {
    check_room(1, node.ports);
    const auto index = static_cast<uint32_t>(nodes_.size());
    const auto claim = [&](Guid guid) {
        if (const uint32_t owner = by_guid_.try_emplace(guid, index).first->second;
            owner != index) {
            refuse("the GUID {} is also {}'s", to_string(guid), name_of(owner));
        }
    };
    claim(node.identity.guid);
    for (const management::Address& address : node.identity.addresses) {
        claim(address.guid);
        if (std::ranges::count(node.identity.addresses, address.guid, &management::Address::guid) >
            1) {
            refuse("two ports have the GUID {}", to_string(address.guid));
        }
    }
    make_fdr10_visible(node);
    by_name_[node.name].push_back(index);
    first_port_.push_back(cable_of_port_.size());
    cable_of_port_.resize(cable_of_port_.size() + node.ports, no_cable);
    nodes_.push_back(std::move(node));
    return index;
}

uint32_t Topology::add_switch(const std::string& name, unsigned ports, link::Rates rates,
                              LinkLayer link) {
    check_new_name(name);
    if (link.kind == LinkLayer::both) {
        refuse("a switch is InfiniBand or Ethernet; only a host can be both");
    }
    Guid guid{};
    do {
        guid = make_guid(2, ++switches_made_);
    } while (by_guid_.contains(guid));
    return add_node(
        {.type = wire::NodeType::switch_node,
         .name = name,
         .identity =
             {guid, guid, name, management::own_vendor_id, WEFT_PCI_DEVICE, false, {{guid}}},
         .ports = ports,
         .rates = rates,
         .link = link});
}

uint32_t Topology::add_router(const std::string& name, unsigned ports, link::Rates rates) {
    check_new_name(name);
    Guid guid{};
    do {
        guid = make_guid(5, ++routers_made_);
    } while (by_guid_.contains(guid));
    management::Identity identity{guid, guid, name, management::own_vendor_id, WEFT_PCI_DEVICE};
    for (unsigned port = 1; port <= ports; ++port) {
        identity.addresses.push_back({Guid{raw(guid) + port}});
    }
    return add_node({.type = wire::NodeType::router,
                     .name = name,
                     .identity = std::move(identity),
                     .ports = ports,
                     .rates = rates});
}

uint32_t Topology::add_host(const std::string& name, unsigned hcas, unsigned ports,
                            link::Rates rates, LinkLayer link) {
    check_new_name(name);
    if (link.kind == LinkLayer::both && ports != 2) {
        refuse("an HCA with both InfiniBand and Ethernet has 2 ports, not {}", ports);
    }
    if (link.is_plain_nic && (link.kind != LinkLayer::ethernet || hcas * ports != 1)) {
        refuse("a host with an ordinary NIC has one Ethernet port, and no HCA");
    }
    check_room(hcas, ports);
    while (by_guid_.contains(make_guid(1, ++hosts_made_))) {
    }
    for (unsigned adapter = 0; adapter < hcas; ++adapter) {
        management::Identity identity{
            make_guid(1, hosts_made_, adapter), make_guid(1, hosts_made_),
            weft::format("{} {}-{}", name, link.is_plain_nic ? "NIC" : "HCA", adapter + 1),
            management::own_vendor_id, WEFT_PCI_DEVICE};
        for (unsigned port = 1; port <= ports; ++port) {
            identity.addresses.push_back({Guid{raw(identity.guid) + port}});
        }
        add_node({.name = name,
                  .identity = std::move(identity),
                  .ports = ports,
                  .rates = rates,
                  .link = link});
    }
    return nodes_.size() - hcas;
}

link::Cable Topology::usual_cable(PortId a, PortId b) const {
    return nodes_[a.node].is_switch() && nodes_[b.node].is_switch()
               ? link::Cable{.medium = link::Medium::optical, .centimetres = 1000}
               : link::Cable{};
}

void Topology::check_port(PortId end) const {
    if (const unsigned ports = nodes_[end.node].ports; end.port < 1 || end.port > ports) {
        refuse("{} has {}, so no port {}", name_of(end.node),
               ports == 1 ? "only port 1" : weft::format("ports 1 to {}", ports), end.port);
    }
}

void Topology::check_rates(const Cable& cable) const {
    if (!rate_of(cable).any()) {
        refuse("{} and {} have no width or no speed in common with their cable", name_of(cable.a),
               name_of(cable.b));
    }
}

void Topology::add_cable(PortId a, PortId b, const link::Cable& properties) {
    if (a == b) {
        refuse("{} is cabled to itself", name_of(a));
    }
    for (const PortId end : {a, b}) {
        check_port(end);
        if (const Cable* taken = cable_at(end)) {
            refuse("{} is already cabled to {}", name_of(end), name_of(taken->other(end)));
        }
    }
    if (is_ethernet(a) != is_ethernet(b)) {
        refuse("{} is Ethernet and {} is InfiniBand, so no cable can join them",
               name_of(is_ethernet(a) ? a : b), name_of(is_ethernet(a) ? b : a));
    }
    check_rates({properties, a, b});
    cable_of_port_[index_of(a)] = cable_of_port_[index_of(b)] = cables_.size();
    cables_.push_back({properties, a, b});
}

void Topology::change_cable(PortId end, const link::Cable& properties) {
    Cable& cable = cables_[cable_of_port_[index_of(end)]];
    check_rates({properties, cable.a, cable.b});
    static_cast<link::Cable&>(cable) = properties;
}

void Topology::remove_cable(PortId end) {
    const uint32_t index = cable_of_port_[index_of(end)];
    std::swap(cables_[index], cables_.back());
    cable_of_port_[index_of(cables_[index].a)] = cable_of_port_[index_of(cables_[index].b)] = index;
    cable_of_port_[index_of(cables_.back().a)] = cable_of_port_[index_of(cables_.back().b)] =
        no_cable;
    cables_.pop_back();
}

} // namespace weft::fabric
