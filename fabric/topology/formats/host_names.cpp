// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/host_names.hpp"

#include "base/format.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/join.hpp>
#include <set>

namespace weft::fabric {
namespace {

/// "HCA-1", or a name such as "mlx5_0" or "ibp65s0".
bool is_device_name(std::string_view word) {
    return word.starts_with("HCA-") || (is_plain_name(word) && std::islower(word.front()) != 0 &&
                                        std::isdigit(word.back()) != 0);
}

/// Mellanox's factory descriptions start with a part number, such as "MT4129".
bool is_part_number(std::string_view word) {
    return word.starts_with("MT") && parse_number<unsigned>(word.substr(2));
}

std::string host_name_in(std::string_view description) {
    const std::vector<std::string> words = split(description, " \t");
    if (words.empty() || (words.size() > 1 && !is_device_name(words[1])) ||
        is_part_number(words[0]) || words[0].starts_with("HCA-") || words[0] == "localhost" ||
        words[0].starts_with("localhost.")) {
        return {};
    }
    return words[0];
}

/// A managed Mellanox switch has the description "MF0;NAME:MODEL/U1".
std::string switch_name_in(std::string_view description) {
    if (description.starts_with("MF0;")) {
        description = description.substr(4, description.find(':') - 4);
    }
    return std::string{description};
}

/// "Rack 3 (top)" becomes "Rack-3-top".
std::string plain_name_from(std::string text) {
    std::ranges::replace_if(
        text, [](char each) { return !is_plain_name(std::string{'a', each}); }, ' ');
    return boost::join(split(text, " "), "-");
}

} // namespace

void choose_names(std::vector<Topology::Node>& nodes) {
    struct Claims {
        std::set<std::string_view> descriptions;
        bool by_others = false; ///< a node that is not an HCA claims the name
        bool is_clear = true;
    };
    std::unordered_map<std::string, Claims> claims;
    for (Topology::Node& node : nodes) {
        const std::string& description = node.identity.description;
        const bool is_mapped = !node.name.empty();
        node.name = node.is_switch() ? switch_name_in(description) : host_name_in(description);
        if (is_mapped && !is_plain_name(node.name)) {
            node.name = plain_name_from(description);
        }
        Claims& claim = claims[node.name];
        claim.by_others |= !node.is_adapter();
        // A host's HCAs have distinct descriptions, so a repeat means two hosts with one name.
        claim.is_clear &= (claim.descriptions.empty() || !claim.by_others) &&
                          claim.descriptions.insert(description).second;
    }
    for (Topology::Node& node : nodes) {
        constexpr std::array kinds{"", "host", "switch", "router"};
        node.anonymous = !is_plain_name(node.name) || !claims[node.name].is_clear;
        if (node.anonymous) {
            node.name =
                weft::format("{}-{:016x}", kinds.at(raw(node.type)), raw(node.identity.guid));
        }
    }
}

} // namespace weft::fabric
