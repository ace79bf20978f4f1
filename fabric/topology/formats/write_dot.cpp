// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/format.hpp"
#include "topology/formats/write.hpp"
#include "topology/parse.hpp"
#include "topology/tiers.hpp"

#include <map>
#include <ostream>

namespace weft::fabric {
namespace {

/// Escapes text for a quoted string, in which Graphviz also expands HTML entities.
std::string escape_for_dot(std::string_view text) {
    std::string result;
    for (const unsigned char c : text) {
        if (c == '"' || c == '\\') {
            result += '\\';
        }
        result +=
            c == '&' ? "&amp;" : std::string(1, std::isprint(c) != 0 ? static_cast<char>(c) : '?');
    }
    return result;
}

} // namespace

void write_dot(std::ostream& out, const Topology& topology) {
    const auto& nodes = topology.nodes();
    const Tiers tiers{topology};
    out << "graph fabric {\n  ranksep=1.2; node [fontname=Helvetica, style=filled]; edge "
           "[fontname=Helvetica, fontsize=9];\n";
    // A host's HCAs share its name, and so are drawn as one. Names need no escapes.
    for (uint32_t index = 0; const Topology::Node& node : nodes) {
        if (topology.find(node.name).front() == index++) {
            out << weft::format("  \"{}\" [shape={}, tooltip=\"{}\"];\n", node.name,
                                node.is_switch() ? "box, fillcolor=lightsteelblue"
                                                 : "ellipse, fillcolor=white",
                                escape_for_dot(node.identity.description));
        }
    }
    std::map<std::tuple<std::string_view, std::string_view, bool, std::string>, unsigned> edges;
    for (const Topology::Cable& cable : topology.cables()) {
        const auto [low, high] = std::minmax({std::pair{tiers.of(cable.a.node), cable.a.node},
                                              std::pair{tiers.of(cable.b.node), cable.b.node}});
        ++edges[{nodes[high.second].name, nodes[low.second].name, high.first != low.first,
                 to_string(topology.rate_of(cable))}];
    }
    for (const auto& [edge, count] : edges) {
        const auto& [upper, lower, descends, rate] = edge;
        out << weft::format(
            "  \"{}\" -- \"{}\" [constraint={}, tooltip=\"{}\"{}];\n", upper, lower, descends, rate,
            count > 1 ? weft::format(", penwidth=2, label=\"{} cables\"", count) : "");
    }
    out << "}\n";
}

} // namespace weft::fabric
