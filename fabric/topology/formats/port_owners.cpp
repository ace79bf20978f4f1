// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/port_owners.hpp"

#include "base/refusal.hpp"

namespace weft::fabric {

/// Two ports are taken to be on one HCA if they have the same description, and GUIDs that are 1
/// apart or, as on a Connect-IB, 8 apart.
Survey::Node& PortOwners::owner_of(const Side& side, std::string_view description) {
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

/// A node takes the lowest of its ports' GUIDs.
Survey::End PortOwners::place(const Side& side, std::string_view description) {
    const bool is_switch = side.type == wire::NodeType::switch_node;
    if (side.guid == Guid{} || (side.port == 0 && !is_switch)) {
        refuse("neither a GUID nor an HCA's port can be 0");
    }
    survey_.lacks_node_guids = true;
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

} // namespace weft::fabric
