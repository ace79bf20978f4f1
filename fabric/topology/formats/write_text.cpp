// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// ibnetdiscover's two formats.
#include "base/format.hpp"
#include "base/refusal.hpp"
#include "topology/formats/write.hpp"
#include "topology/parse.hpp"

#include <ostream>

namespace weft::fabric {
namespace {

using Node = Topology::Node;

/// The formats have no escapes, so unprintable characters become spaces, as in ibnetdiscover.
std::string shown_description(const Node& node) {
    std::string text = node.identity.description;
    std::ranges::replace_if(text, [](unsigned char c) { return std::isprint(c) == 0; }, ' ');
    return text;
}

std::string id_of(const Node& node) {
    return weft::format("\"{}-{:016x}\"", " HSR"[raw(node.type)], raw(node.identity.guid));
}

std::string port_of(const Node& node, unsigned port, const char* gap = "") {
    return node.is_switch()
               ? weft::format("[{}]", port)
               : weft::format("[{}]{}({:x}) ", port, gap, raw(node.address(port).guid));
}

void write_heading(std::ostream& out, const Node& node) {
    const management::Identity& identity = node.identity;
    out << weft::format("\nvendid={:#x}\ndevid={:#x}\nsysimgguid={:#x}\n", identity.vendor_id,
                        identity.device_id, raw(identity.system_guid));
    if (node.is_switch()) {
        const management::Address& address = node.address(0);
        out << weft::format(
            "switchguid={:#x}({:x})\nSwitch\t{} {}\t\t# \"{}\" {} port 0 lid {} lmc {}\n",
            raw(identity.guid), raw(address.guid), node.ports, id_of(node), shown_description(node),
            identity.enhanced_port0 ? "enhanced" : "base", raw(address.lid), address.lmc);
    } else {
        out << weft::format("{}guid={:#x}\n{}\t{} {}\t\t# \"{}\"\n", node.is_router() ? "rt" : "ca",
                            raw(identity.guid), node.is_router() ? "Rt" : "Ca", node.ports,
                            id_of(node), shown_description(node));
    }
}

void write_cable(std::ostream& out, const Topology& topology, PortId end,
                 const Topology::Cable& cable) {
    const Node& node = topology.nodes()[end.node];
    const PortId far = cable.other(end);
    const Node& peer = topology.nodes()[far.node];
    out << weft::format("{}\t{}{}\t\t# ", port_of(node, end.port), id_of(peer),
                        port_of(peer, far.port, node.is_switch() ? "" : " "));
    if (!node.is_switch()) {
        out << weft::format("lid {} lmc {} ", raw(node.address(end.port).lid),
                            node.address(end.port).lmc);
    }
    out << weft::format("\"{}\" lid {} {}", shown_description(peer),
                        raw(peer.address(far.port).lid), to_string(topology.rate_of(cable)));
    if (const link::Cable usual = topology.usual_cable(end, far);
        cable.medium != usual.medium || cable.centimetres != usual.centimetres) {
        out << weft::format(" {} {}m", to_string(cable.medium), cable.centimetres / 100.0);
    }
    out << '\n';
}

void check_is_infiniband(const Topology& topology) {
    if (topology.has_ethernet()) {
        refuse("ibnetdiscover's formats cannot describe Ethernet; use --json, --dot or --check");
    }
}

std::string side_of(const Node& node, unsigned port) {
    constexpr std::array types{"", "CA", "SW", "RT"};
    return weft::format("{} {:5} {:2} {}", types.at(raw(node.type)), raw(node.address(port).lid),
                        port, to_string(node.address(port).guid));
}

} // namespace

void write_records(std::ostream& out, const Topology& topology) {
    check_is_infiniband(topology);
    out << "#\n# Topology file: written by weft\n#\n";
    for (const bool switches : {true, false}) {
        for (uint32_t index = 0; index < topology.nodes().size(); ++index) {
            const Node& node = topology.nodes()[index];
            if (node.is_switch() != switches) {
                continue;
            }
            write_heading(out, node);
            for (PortId end{index, 1}; end.port <= node.ports; ++end.port) {
                if (const Topology::Cable* cable = topology.cable_at(end)) {
                    write_cable(out, topology, end, *cable);
                }
            }
        }
    }
}

void write_port_lines(std::ostream& out, const Topology& topology) {
    check_is_infiniband(topology);
    for (uint32_t index = 0; index < topology.nodes().size(); ++index) {
        const Node& node = topology.nodes()[index];
        for (PortId end{index, 1}; end.port <= node.ports; ++end.port) {
            if (const Topology::Cable* cable = topology.cable_at(end)) {
                const Node& peer = topology.nodes()[cable->other(end).node];
                const link::Rates rate = topology.rate_of(*cable);
                out << weft::format("{} {} {} - {} ( '{}' - '{}' )\n", side_of(node, end.port),
                                    rate.widest().name, rate.fastest().name,
                                    side_of(peer, cable->other(end).port), shown_description(node),
                                    shown_description(peer));
            } else if (node.is_switch() || topology.first_cabled_port(index) == 0) {
                out << weft::format("{} 4x ???{:36}'{}'\n", side_of(node, end.port), "",
                                    shown_description(node));
            }
        }
    }
}

} // namespace weft::fabric
