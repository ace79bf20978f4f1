// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/link_list.hpp"

#include "topology/formats/seen_rates.hpp"

namespace weft::fabric {
namespace {

uint64_t read_field(Cursor& line, std::string_view key, uint64_t most = UINT64_MAX) {
    line.expect(key);
    line.expect(":");
    return line.number(key, most, 16);
}

/// A description may have braces of its own, so it ends at the first that "LID:" follows.
std::string_view read_braced(Cursor& line) {
    line.expect("{");
    const std::string_view text = Cursor{line}.take(SIZE_MAX);
    for (size_t end = 0; (end = text.find('}', end)) != std::string_view::npos; ++end) {
        if (Cursor{text.substr(end + 1)}.skip("LID:")) {
            return line.take(end + 1).substr(0, end);
        }
    }
    line.fail("a description in braces, and then LID:");
}

/// The type of a subnet manager's node ends in "-SM".
wire::NodeType read_node_type(Cursor& line) {
    using enum wire::NodeType;
    const std::string_view word = line.word();
    for (const auto& [start, type] :
         {std::pair{"SW", switch_node}, {"CA", channel_adapter}, {"RT", router}}) {
        if (same_letters(word.substr(0, 2), start)) {
            return type;
        }
    }
    refuse("a node is SW, CA or Rt, not {}", quote(word));
}

} // namespace

Survey::End LinkList::read_end(Cursor& line) {
    line.expect("{");
    const wire::NodeType type = read_node_type(line);
    const unsigned ports = read_field(line, "Ports", Topology::most_ports_of_a_node);
    management::Identity identity{.system_guid = Guid{read_field(line, "SystemGUID")}};
    identity.guid = Guid{read_field(line, "NodeGUID")};
    const Guid port_guid{read_field(line, "PortGUID")};
    identity.vendor_id = read_field(line, "VenID", mask24);
    // For the second end, OpenSM swaps these 16 bits as if they were 32.
    const uint64_t device = read_field(line, "DevID", UINT32_MAX);
    identity.device_id = device > UINT16_MAX ? device >> 16 : device;
    read_field(line, "Rev");
    identity.description = read_braced(line);
    const auto lid = static_cast<Lid>(read_field(line, "LID", UINT16_MAX));
    const unsigned port = read_field(line, "PN", Topology::most_ports_of_a_node);
    line.expect("}");

    if (identity.guid == Guid{} || (ports != 0 && port > ports)) {
        refuse("{} has no GUID, or no port {}", quote(identity.description), port);
    }
    Survey::Node& node = survey_.node(to_string(identity.guid));
    if (!node.type) {
        identity.system_guid =
            identity.system_guid == Guid{} ? identity.guid : identity.system_guid;
        survey_.describe(node, type, identity, ports);
    } else if (node.type != type || node.ports != ports) {
        refuse("{} is another kind of node, or has another number of ports, at {}", node.id,
               node.place.text());
    }
    survey_.add_address({&node, port}, {port_guid, lid});
    return {&node, port};
}

bool LinkList::read(Cursor line) {
    if (Cursor ahead = line; !ahead.skip("{") || (ahead.word(), !ahead.skip("Ports:"))) {
        return false;
    }
    const Survey::End near = read_end(line);
    const Survey::End far = read_end(line);
    line.expect("PHY=");
    const std::string_view width = line.word();
    line.expect("LOG=");
    if (!line.word().starts_with('D')) { // DWN or DOWN
        survey_.add_link(near, far, parse_seen_rate(width, line.skip("SPD=") ? line.word() : "?"));
    }
    return true;
}

} // namespace weft::fabric
