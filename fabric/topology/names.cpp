// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finding a topology's nodes and ports by what people call them.
#include "base/refusal.hpp"
#include "topology/parse.hpp"
#include "topology/topology.hpp"

namespace weft::fabric {

std::optional<Guid> parse_guid(std::string_view text) {
    constexpr std::array prefixes{"0x", "0X", "H-", "S-",
                                  "R-"}; // the last three are ibnetdiscover's
    std::string digits{text.substr(std::ranges::count(prefixes, text.substr(0, 2)) != 0 ? 2 : 0)};
    std::erase(digits, ':');
    const auto value = parse_number<uint64_t>(digits, 16);
    return value ? std::optional{Guid{*value}} : std::nullopt;
}

std::string to_string(Guid guid) { return weft::format("{:#018x}", raw(guid)); }

std::string to_string(Mac mac) {
    std::string text;
    for (int shift = 40; shift >= 0; shift -= 8) {
        text += weft::format("{:02x}{}", raw(mac) >> shift & 0xff, shift != 0 ? ":" : "");
    }
    return text;
}

bool is_plain_name(std::string_view text) {
    constexpr size_t longest = 56; // "NAME HCA-16" and "NAME-ib6" must fit in 63 characters
    const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
    return !text.empty() && text.size() <= longest && is_alphanumeric(text.front()) &&
           std::ranges::all_of(text, [&](char c) {
               return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
           });
}

void Topology::check_new_name(const std::string& name) const {
    if (!is_plain_name(name)) {
        refuse(
            R"({} is no name for a node; use up to 56 letters, digits, "-", "_" and ".", starting with a letter or digit)",
            quote(name));
    }
    if (by_name_.contains(name)) {
        refuse("there is already a node named {}", name);
    }
}

std::vector<std::string> Topology::hosts() const {
    std::vector<std::string> names;
    for (uint32_t index = 0; index < nodes_.size(); ++index) {
        if (nodes_[index].is_of_host() && by_name_.at(nodes_[index].name).front() == index) {
            names.push_back(nodes_[index].name);
        }
    }
    return names;
}

std::vector<uint32_t> Topology::named(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? std::vector<uint32_t>{} : found->second;
}

std::optional<uint32_t> Topology::owner_of(Guid guid) const {
    const auto found = by_guid_.find(guid);
    return found == by_guid_.end() ? std::nullopt : std::optional{found->second};
}

/// As find(), but returns an empty list if no node matches.
std::vector<uint32_t> Topology::look_up(std::string_view text) const {
    std::vector<uint32_t> found = named(std::string{text});
    if (!found.empty()) {
        return found;
    }
    if (const size_t slash = text.rfind('/'); slash != std::string_view::npos) {
        const std::vector<uint32_t> adapters = named(std::string{text.substr(0, slash)});
        if (const unsigned number = parse_number<unsigned>(text.substr(slash + 1)).value_or(0);
            number >= 1 && number <= adapters.size()) {
            return {adapters[number - 1]};
        }
    }
    if (const auto owner = owner_of(parse_guid(text).value_or(Guid{}))) {
        return {*owner};
    }
    for (uint32_t index = 0; index < nodes_.size(); ++index) {
        if (nodes_[index].identity.description == text) {
            found.push_back(index);
        }
    }
    if (found.size() > 1) {
        refuse("{} nodes are described as {}; name one by its GUID, such as {}", found.size(),
               quote(text), to_string(nodes_[found.front()].identity.guid));
    }
    return found;
}

std::vector<uint32_t> Topology::find(std::string_view text) const {
    std::vector<uint32_t> found = look_up(text);
    if (found.empty()) {
        refuse(R"(the topology has no node {}; a node goes by its name, description or GUID)",
               quote(text));
    }
    return found;
}

std::vector<uint32_t> Topology::find_host(std::string_view text) const {
    std::vector<uint32_t> found = find(text);
    if (const Node& node = nodes_[found.front()]; !node.is_of_host()) {
        const char* kind = node.is_switch() ? "switch" : "router";
        refuse("{} is a {}, and is not a host", node.name,
               node.is_aggregation_node() ? "switch's aggregation node" : kind);
    }
    return found;
}

bool Topology::names_a_port(std::string_view text) const {
    const auto colons = std::ranges::count(text, ':');
    const bool is_like_a_guid = colons == 3 || colons == 7;
    return colons != 0 && !is_like_a_guid && look_up(text).empty();
}

PortId Topology::find_port(std::string_view text) const {
    const size_t colon = text.rfind(':');
    const auto port = colon == std::string_view::npos
                          ? std::nullopt
                          : parse_number<unsigned>(text.substr(colon + 1));
    if (!port) {
        refuse("{} is not NODE:PORT, such as switch1:3", quote(text));
    }
    const std::vector<uint32_t> found = find(text.substr(0, colon));
    if (found.size() > 1) {
        refuse("{} has {} HCAs; choose one, as in {}", nodes_[found.front()].name, found.size(),
               name_of({found.back(), *port}));
    }
    check_port({found.front(), *port});
    return {found.front(), *port};
}

NodeInfo Topology::info_of(uint32_t node) const {
    const Node& own = nodes_[node];
    constexpr std::array kinds{NodeKind::hca, NodeKind::switch_, NodeKind::router};
    return {name_of(node), own.link.is_plain_nic ? NodeKind::nic : kinds.at(raw(own.type) - 1),
            own.identity.guid, own.identity.description, own.is_aggregation_node()};
}

std::string Topology::name_of(uint32_t node) const {
    const std::string& name = nodes_[node].name;
    const std::vector<uint32_t>& namesakes = by_name_.at(name);
    return namesakes.size() == 1
               ? name
               : weft::format("{}/{}", name,
                              std::ranges::lower_bound(namesakes, node) - namesakes.begin() + 1);
}

std::string Topology::name_of(PortId end) const {
    return weft::format("{}:{}", name_of(end.node), end.port);
}

} // namespace weft::fabric
