// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/format.hpp"
#include "base/text.hpp"
#include "topology/formats/write.hpp"
#include "topology/parse.hpp"

#include <iomanip>
#include <ostream>

namespace weft::fabric {
namespace {

/// A spreadsheet takes a cell that starts with one of these for a formula, even within quotes.
std::string as_text_cell(const std::string& description) {
    const std::string text = printable(description);
    const size_t start = text.find_first_not_of(' ');
    return start != std::string::npos && text.find_first_of("=+-@") == start ? '\'' + text : text;
}

} // namespace

void write_csv(std::ostream& out, const Topology& topology) {
    out << "from,from_port,from_guid,from_description,to,to_port,to_guid,to_description,"
           "link_layer,width,speed,medium,length_m\r\n";
    std::vector<PortId>
        ends; // a switch's if there is one, so that each switch's cables are together
    for (const Topology::Cable& cable : topology.cables()) {
        const Topology::Node& a = topology.nodes()[cable.a.node];
        const Topology::Node& b = topology.nodes()[cable.b.node];
        if (!a.is_aggregation_node() && !b.is_aggregation_node()) { // those are inside switches
            ends.push_back(
                std::min(std::pair{!a.is_switch(), cable.a}, {!b.is_switch(), cable.b}).second);
        }
    }
    std::ranges::sort(ends);
    const bool has_lengths = // as no real fabric's file has
        std::ranges::any_of(topology.cables(), [&](const Topology::Cable& cable) {
            const link::Cable usual = topology.usual_cable(cable.a, cable.b);
            return cable.medium != usual.medium || cable.centimetres != usual.centimetres;
        });
    for (const PortId first : ends) {
        const Topology::Cable& cable = *topology.cable_at(first);
        for (const PortId end : {first, cable.other(first)}) {
            const management::Identity& identity = topology.nodes()[end.node].identity;
            out << weft::format("{},{},{},", topology.name_of(end.node), end.port,
                                to_string(identity.guid))
                << std::quoted(as_text_cell(identity.description), '"', '"') << ',';
        }
        const link::Rates rate = topology.rate_of(cable);
        out << weft::format("{},{},{},", topology.is_ethernet(first) ? "Ethernet" : "InfiniBand",
                            rate.widest().name, rate.fastest().name)
            << (has_lengths
                    ? weft::format("{},{}\r\n", to_string(cable.medium), cable.centimetres / 100.0)
                    : ",\r\n");
    }
}

} // namespace weft::fabric
