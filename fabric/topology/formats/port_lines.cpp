// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/port_lines.hpp"

namespace weft::fabric {

Survey::LinkFacts parse_seen_rate(std::string_view width, std::string_view speed) {
    if (width.starts_with('?') && speed.starts_with('?')) {
        return {};
    }
    const link::Rates usual;
    const link::Width wide = width.starts_with('?') ? usual.widest().width : parse_width(width);
    const link::Speed fast = speed.starts_with('?') ? usual.fastest().speed : parse_speed(speed);
    if (width.starts_with('?') || speed.starts_with('?')) {
        return {.enabled = link::Rates::up_to(wide, fast)};
    }
    return {.seen = link::Rates{wide, fast}};
}

std::optional<PortLines::Side> PortLines::read_side(Cursor& line) {
    constexpr std::array<std::string_view, 3> types{"CA", "SW", "RT"};
    const auto* type = std::ranges::find(types, line.word());
    if (type == types.end() || !line.at_digit()) {
        return std::nullopt;
    }
    const auto lid = static_cast<Lid>(line.number("a LID", UINT16_MAX));
    const auto port =
        static_cast<unsigned>(line.number("a port's number", Topology::most_ports_of_a_node));
    const Side side{static_cast<wire::NodeType>(type - types.begin() + 1), lid, port,
                    Guid{line.number("a GUID", UINT64_MAX, 16)}};
    if (side.guid == Guid{} || (side.port == 0 && side.type != wire::NodeType::switch_node)) {
        refuse("neither a GUID nor an HCA's port can be 0");
    }
    return side;
}

/// Two ports are taken to be on one HCA if they have the same description, and GUIDs that are 1
/// apart or, as on a Connect-IB, 8 apart.
Survey::Node& PortLines::owner_of(const Side& side, std::string_view description) {
    std::array<Survey::Node**, 2> siblings{};
    Survey::Node* owner = nullptr;
    for (size_t index = 0; const uint64_t step : {1, 8}) {
        Survey::Node*& sibling =
            by_first_guid_[{raw(side.guid) - (step * (side.port - 1)), std::string{description}}];
        siblings.at(index++) = &sibling;
        if (owner == nullptr && sibling != nullptr && sibling->type == side.type &&
            !sibling->facts.contains(side.port)) {
            owner = sibling;
        }
    }
    owner = owner != nullptr ? owner : &survey_.node(to_string(side.guid));
    *siblings[0] = *siblings[1] = owner;
    return *owner;
}

/// The format gives only port GUIDs, so a node takes the lowest of its ports' GUIDs.
Survey::End PortLines::place(const Side& side, std::string_view description) {
    const bool is_switch = side.type == wire::NodeType::switch_node;
    Survey::Node*& node = by_port_guid_[side.guid];
    if (node == nullptr) {
        node = is_switch ? &survey_.node(to_string(side.guid)) : &owner_of(side, description);
    } else if (!is_switch && node->facts[side.port].address.guid != side.guid) {
        refuse("the GUID {} is port {}'s here, but another's at {}", to_string(side.guid),
               side.port, node->place.text());
    }
    if (node->type.value_or(side.type) != side.type) {
        refuse("{} is another kind of node at {}", to_string(side.guid), node->place.text());
    }
    if (!node->type || side.guid < node->identity.guid) {
        survey_.describe(*node, side.type,
                         {side.guid, side.guid, std::string{description},
                          static_cast<uint32_t>(raw(side.guid) >> 40)},
                         0);
    }
    node->facts.try_emplace(side.port);
    survey_.add_address({node, side.port}, {side.guid, side.lid});
    return {node, side.port};
}

bool PortLines::read(Cursor line) {
    const std::optional<Side> near = read_side(line);
    if (!near) {
        return false;
    }
    const std::string_view width = line.word();
    const std::string_view speed = line.word();
    if (!line.skip("-")) {
        place(*near, line.quoted("a description", '\'', true));
        return true;
    }
    const std::optional<Side> far = read_side(line);
    if (!far) {
        refuse(R"(expected CA, SW or RT and a LID after the "-")");
    }
    line.expect("(");
    const std::string_view both = line.quoted("two descriptions", '\'', true);
    line.expect(")");
    for (size_t mark = both.find('\''); mark != std::string_view::npos;
         mark = both.find('\'', mark + 1)) {
        if (Cursor second{both.substr(mark + 1)};
            second.skip("-") && second.rest().starts_with('\'')) {
            const Survey::End a = place(*near, both.substr(0, mark));
            survey_.add_link(a, place(*far, second.rest().substr(1)),
                             parse_seen_rate(width, speed));
            return true;
        }
    }
    refuse("expected two descriptions, as in ( 'one' - 'other' )");
}

} // namespace weft::fabric
