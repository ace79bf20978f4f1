// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Topologies that are made from a few numbers.
#include "fabric/topology.hpp"
#include "switch/switch.hpp"

#include <charconv>
#include <format>
#include <stdexcept>
#include <weft/registers.h>

namespace weft::fabric {
namespace {

/// GUIDs are locally administered, 02:..., so they are no vendor's. The low byte is left for ports.
Guid make_guid(uint64_t kind, uint64_t number, uint64_t adapter = 0) {
    return Guid{0x0200'0000'0000'0000 | kind << 40 | number << 16 | adapter << 8};
}

management::Identity make_identity(Guid guid, Guid system, std::string description) {
    return {guid, system, std::move(description), 0x020000, WEFT_PCI_DEVICE};
}

size_t add_switch(Topology& topology, unsigned number, unsigned ports) {
    const std::string name = std::format("switch{}", number);
    const Guid guid = make_guid(2, number);
    topology.nodes.push_back(
        {wire::NodeType::switch_node, name, make_identity(guid, guid, name), ports});
    return topology.nodes.size() - 1;
}

size_t add_adapter(Topology& topology, unsigned host) {
    const std::string name = std::format("node{}", host);
    const Guid guid = make_guid(1, host);
    topology.nodes.push_back(
        {wire::NodeType::channel_adapter, name, make_identity(guid, guid, name + " HCA-1")});
    return topology.nodes.size() - 1;
}

Topology star(unsigned hosts) {
    constexpr unsigned fewest_ports = 8;
    Topology topology;
    const size_t hub = add_switch(topology, 1, std::max(hosts, fewest_ports));
    for (unsigned host = 1; host <= hosts; ++host) {
        topology.cables.push_back({{add_adapter(topology, host), 1}, {hub, host}});
    }
    return topology;
}

} // namespace

Topology generate(std::string_view specification) {
    constexpr std::string_view prefix = "star:";
    if (!specification.starts_with(prefix)) {
        throw std::invalid_argument(
            std::format("unknown topology \"{}\"; use star:N, such as star:2", specification));
    }
    unsigned hosts = 0;
    const auto result =
        std::from_chars(specification.begin() + prefix.size(), specification.end(), hosts);
    if (result.ptr != specification.end() || hosts < 1 || hosts > switching::Switch::max_ports) {
        throw std::invalid_argument(
            std::format("bad topology \"{}\": a star has from 1 to {} hosts", specification,
                        switching::Switch::max_ports));
    }
    return star(hosts);
}

} // namespace weft::fabric
