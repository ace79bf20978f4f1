// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/topology.hpp"

#include <charconv>
#include <set>

namespace weft::fabric {
namespace {

std::optional<Guid> parse_guid(std::string_view text) {
    std::string digits{text.starts_with("0x") ? text.substr(2) : text};
    std::erase(digits, ':');
    uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, value, 16);
    return result.ec == std::errc{} && result.ptr == end ? std::optional{Guid{value}}
                                                         : std::nullopt;
}

} // namespace

std::vector<std::string> Topology::hosts() const {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const Node& node : nodes) {
        if (!node.is_switch() && seen.insert(node.name).second) {
            names.push_back(node.name);
        }
    }
    return names;
}

std::vector<size_t> Topology::adapters_of(std::string_view host) const {
    std::vector<size_t> indexes;
    for (size_t index = 0; index < nodes.size(); ++index) {
        if (!nodes[index].is_switch() && nodes[index].name == host) {
            indexes.push_back(index);
        }
    }
    return indexes;
}

const Topology::Node* Topology::find(std::string_view text) const {
    const std::optional<Guid> guid = parse_guid(text);
    const auto found = std::ranges::find_if(nodes, [&](const Node& node) {
        return node.name == text || node.identity.description == text || node.identity.guid == guid;
    });
    return found == nodes.end() ? nullptr : &*found;
}

} // namespace weft::fabric
