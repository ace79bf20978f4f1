// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Topologies that are made from a few numbers.
#include "fabric/topology.hpp"
#include "hca/limits.hpp"
#include "switch/switch.hpp"

#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <format>
#include <stdexcept>
#include <weft/registers.h>

namespace weft::fabric {
namespace {

/// GUIDs are locally administered, so they are no vendor's. They start with 06 and not the usual 02
/// because the kernel's SRP target uses its GUID as a service ID, and those from 02 are reserved.
/// The low byte is left for ports.
Guid make_guid(uint64_t kind, uint64_t number, uint64_t adapter = 0) {
    return Guid{0x0600'0000'0000'0000 | kind << 40 | number << 16 | adapter << 8};
}

management::Identity make_identity(Guid guid, Guid system, std::string description) {
    return {guid, system, std::move(description), 0x060000, WEFT_PCI_DEVICE};
}

size_t add_switch(Topology& topology, unsigned number, unsigned ports) {
    const std::string name = std::format("switch{}", number);
    const Guid guid = make_guid(2, number);
    topology.nodes.push_back(
        {wire::NodeType::switch_node, name, make_identity(guid, guid, name), ports});
    return topology.nodes.size() - 1;
}

/// What each host has.
struct HostShape {
    unsigned hcas = 1;
    unsigned ports = 1; ///< of each HCA
};

size_t add_adapter(Topology& topology, unsigned host, unsigned adapter, unsigned ports) {
    const std::string name = std::format("node{}", host);
    management::Identity identity = make_identity(make_guid(1, host, adapter), make_guid(1, host),
                                                  std::format("{} HCA-{}", name, adapter + 1));
    topology.nodes.push_back({wire::NodeType::channel_adapter, name, std::move(identity), ports});
    return topology.nodes.size() - 1;
}

/// Every host's first port comes before any host's second, so that nodeK is always on port K.
Topology star(unsigned hosts, HostShape shape) {
    constexpr unsigned fewest_ports = 8;
    Topology topology;
    const size_t hub =
        add_switch(topology, 1, std::max(hosts * shape.hcas * shape.ports, fewest_ports));
    for (unsigned host = 1; host <= hosts; ++host) {
        unsigned hub_port = host;
        for (unsigned adapter = 0; adapter < shape.hcas; ++adapter) {
            const size_t node = add_adapter(topology, host, adapter, shape.ports);
            for (unsigned port = 1; port <= shape.ports; ++port, hub_port += hosts) {
                topology.cables.push_back({{node, port}, {hub, hub_port}});
            }
        }
    }
    return topology;
}

unsigned parse_count(std::string_view text, unsigned most, std::string_view whole,
                     std::string_view parts) {
    unsigned count = 0;
    if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 1 ||
        count > most) {
        throw std::invalid_argument(std::format("bad topology: {} has from 1 to {} {}, not \"{}\"",
                                                whole, most, parts, text));
    }
    return count;
}

HostShape parse_shape(std::span<const std::string> options) {
    constexpr unsigned most_hcas = 8;
    HostShape shape;
    for (const std::string_view option : options) {
        const std::string_view value = option.substr(option.find('=') + 1);
        if (option.starts_with("hcas=")) {
            shape.hcas = parse_count(value, most_hcas, "a host", "HCAs");
        } else if (option.starts_with("ports=")) {
            shape.ports = parse_count(value, hca::limits::ports, "an HCA", "ports");
        } else {
            throw std::invalid_argument(
                std::format("bad topology: \"{}\" is neither hcas=N nor ports=N", option));
        }
    }
    return shape;
}

} // namespace

Topology generate(std::string_view specification) {
    constexpr std::string_view prefix = "star:";
    constexpr unsigned most_cables = switching::Switch::max_ports;
    if (!specification.starts_with(prefix)) {
        throw std::invalid_argument(
            std::format("unknown topology \"{}\"; use star:N, such as star:2", specification));
    }
    std::vector<std::string> words;
    boost::split(words, specification.substr(prefix.size()),
                 [](char character) { return character == ','; });
    const HostShape shape = parse_shape(std::span{words}.subspan(1));
    return star(
        parse_count(words.front(), most_cables / (shape.hcas * shape.ports), "this star", "hosts"),
        shape);
}

} // namespace weft::fabric
