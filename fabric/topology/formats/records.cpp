// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/records.hpp"

#include "topology/formats/seen_rates.hpp"

namespace weft::fabric {
namespace {

using wire::NodeType;

/// ibnetdiscover calls a node by its type's letter and its GUID.
std::optional<std::pair<NodeType, Guid>> parse_id(std::string_view id) {
    const size_t letter = id.size() == 18 && id[1] == '-' ? std::string_view{"HSR"}.find(id[0])
                                                          : std::string_view::npos;
    const auto guid =
        letter == std::string_view::npos ? std::nullopt : parse_number<uint64_t>(id.substr(2), 16);
    return guid ? std::optional{std::pair{static_cast<NodeType>(letter + 1), Guid{*guid}}}
                : std::nullopt;
}

unsigned read_port_number(Cursor& line) {
    const auto port =
        static_cast<unsigned>(line.number("a port's number", Topology::most_ports_of_a_node));
    line.expect("]");
    if (line.skip("[ext")) { // the number on the front of a chassis
        line.number("a port's number", UINT16_MAX);
        line.expect("]");
    }
    return port;
}

/// `line` starts after the "[". Rules out timestamps and shell job notices, which also start so.
bool is_port_line(Cursor line) {
    const size_t digits = line.take(line.rest().find_first_not_of("0123456789")).size();
    if (digits == 0 || digits > 4 || !(line.at_end() || line.skip("]"))) {
        return false;
    }
    constexpr std::array<std::string_view, 8> of_a_job{"+",    "-",       "Done",   "Running",
                                                       "Exit", "Stopped", "Killed", "Terminated"};
    return !line.at_digit() &&
           std::ranges::none_of(of_a_job, [&](std::string_view note) { return line.skip(note); });
}

Guid read_port_guid(Cursor& line) {
    if (!line.skip("(")) {
        return {};
    }
    const Guid guid{line.number("a GUID", UINT64_MAX, 16)};
    line.expect(")");
    return guid;
}

Survey::StatedAddress read_lid_and_lmc(Cursor& line) {
    Survey::StatedAddress address;
    if (Cursor ahead = line; ahead.word() == "lid" && ahead.at_digit()) {
        line = ahead;
        address.lid = static_cast<Lid>(line.number("a LID", UINT16_MAX));
        if (line.skip("lmc")) {
            address.lmc = line.number("an LMC", 7);
        }
    }
    return address;
}

/// Parses a rate such as 4xEDR, with "?" for a width or speed that ibnetdiscover did not know.
void read_rate(Cursor& line, Survey::LinkFacts& facts) {
    Cursor ahead = line;
    const std::string_view rate = ahead.word();
    const size_t width = rate.find_first_not_of(rate.starts_with('?') ? "?" : "0123456789");
    if (rate.starts_with('?')) {
        facts = parse_seen_rate("?", width == std::string_view::npos ? "?" : rate.substr(width));
    } else if (width != 0 && width < rate.size() && (rate[width] == 'x' || rate[width] == 'X')) {
        facts = parse_seen_rate(rate.substr(0, width + 1), rate.substr(width + 1));
    } else {
        return;
    }
    line = ahead;
}

/// Whether a line that is not understood has a node's heading somewhere in it.
bool hides_a_heading(std::string_view text) {
    const size_t name = text.find('"');
    const size_t number = text.substr(0, name).find_last_not_of(" \t");
    const std::string_view before =
        text.substr(0, text.substr(0, name).find_last_not_of(" \t0123456789") + 1);
    return name != std::string_view::npos && number != std::string_view::npos &&
           number >= before.size() &&
           (before.ends_with("Switch") || before.ends_with("Ca") || before.ends_with("Hca") ||
            before.ends_with("Rt"));
}

/// `line` starts after the node type. A terminal log may have lost the tab there, as in "Switch36",
/// but unrelated text may start with such a word too.
bool is_rest_of_heading(Cursor line) {
    const bool is_joined = !Cursor{Cursor{line}.take(1)}.at_end();
    if (!line.at_digit() || line.rest().starts_with("0x")) { // the second is iblinkinfo's
        return false;
    }
    line.take(line.rest().find_first_not_of("0123456789"));
    return !is_joined || line.rest().starts_with('"');
}

/// Older versions of ibnetdiscover put no quotes round the description.
std::string_view read_description(Cursor& line) {
    if (line.rest().starts_with('"')) {
        return line.quoted("a description", '"', true);
    }
    const std::string_view rest = line.rest();
    const std::string_view text = line.take(
        std::min({rest.find(" base port "), rest.find(" enhanced port "), rest.find(" lid ")}));
    return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Parses ibsim's w=, s= or e= mask, which is encoded as in PortInfo. Returns false for other keys.
bool read_mask(char key, Cursor& line, link::Rates& enabled) {
    constexpr unsigned legacy = link::sdr | link::ddr | link::qdr;
    if (key == 'w') {
        enabled.widths = line.number("a mask of widths", 31);
    } else if (key == 's') {
        const uint64_t mask = line.number("a mask of speeds", legacy);
        enabled.speeds = (enabled.speeds & ~legacy) | (mask == 0 ? uint64_t{link::qdr} : mask);
    } else if (key == 'e') {
        enabled.speeds = (enabled.speeds & legacy) | line.number("a mask of extended speeds", 15)
                                                         << 4;
    }
    if (!enabled.any()) {
        refuse("that enables no width");
    }
    return key == 'w' || key == 's' || key == 'e';
}

} // namespace

bool Records::read(Cursor line) {
    if (Cursor ahead = line; ahead.skip("@[")) {
        read_alias(ahead);
    } else if (ahead.skip("[") && is_port_line(ahead)) {
        read_cable(ahead);
    } else if (ahead = line; ahead.word() == "do") {
        survey_.warn(R"(ibsim's console commands are not run; see "weft link" and "weft node")");
    } else if (!read_node(line) && !read_setting(line)) {
        if (!line.rest().starts_with('#') && hides_a_heading(line.rest())) {
            refuse("other text comes before this node's Switch or Ca");
        }
        return false;
    }
    return true;
}

bool Records::read_setting(Cursor line) {
    constexpr std::array<std::pair<std::string_view, NodeType>, 5> guid_keys{
        {{"switchguid", NodeType::switch_node},
         {"switchguids", NodeType::switch_node},
         {"caguid", NodeType::channel_adapter},
         {"hcaguids", NodeType::channel_adapter},
         {"rtguid", NodeType::router}}};
    const std::string_view key =
        line.take(line.rest().find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    const bool is_relative = line.skip("+");
    if (!line.skip("=") && !is_relative) {
        return false;
    }
    if (const auto* found =
            std::ranges::find(guid_keys, key, &decltype(guid_keys)::value_type::first);
        found != guid_keys.end()) {
        const uint64_t value = line.number("a GUID", UINT64_MAX);
        uint64_t& base = guid_bases_.at(raw(found->second));
        base = is_relative ? base : value;
        next_guids_.at(raw(found->second)) = base + (is_relative ? value : 0);
        guid_is_given_ = true;
        coming_port_guid_ = read_port_guid(line);
    } else if (key == "sysimgguid") {
        coming_.system_guid = Guid{line.number("a GUID", UINT64_MAX)};
    } else if (key == "vendid") {
        coming_.vendor_id = line.number("a vendor's ID", mask24);
    } else if (key == "devid") {
        coming_.device_id = line.number("a device's ID", UINT16_MAX);
    } else if (key == "module") {
        constexpr size_t longest = 64;
        module = line.quoted("a name");
        if (module.size() > longest) {
            refuse("a module's name has at most {} characters", longest);
        }
    } else {
        return (key == "width" || key == "speed" || key == "extspeed") &&
               read_mask(key.front(), line, enabled_);
    }
    return true;
}

Guid Records::next_guid(NodeType type, const std::string& id, unsigned ports) {
    uint64_t& next = next_guids_.at(raw(type));
    const auto named = parse_id(id);
    if (named && guid_is_given_ && named->second != Guid{next}) {
        refuse("{} comes after the GUID {}", quote(id), to_string(Guid{next}));
    }
    guid_is_given_ = false;
    next = named ? raw(named->second) : next;
    if (next == 0) {
        refuse("a GUID cannot be 0");
    }
    return Guid{std::exchange(next, next + (type == NodeType::switch_node ? 1 : ports + 1))};
}

Survey::Node& Records::mention(std::string_view name) {
    const bool is_whole = module.empty() || name.find('#') != std::string_view::npos;
    Survey::Node& node =
        survey_.node(is_whole ? std::string{name} : weft::format("{}#{}", module, name));
    if (const auto named = node.type ? std::nullopt : parse_id(node.id)) {
        node.type = named->first;
        node.identity.guid = node.identity.system_guid = named->second;
    }
    return node;
}

bool Records::read_node(Cursor line) {
    constexpr std::array<std::pair<std::string_view, NodeType>, 4> types{
        {{"Switch", NodeType::switch_node},
         {"Ca", NodeType::channel_adapter},
         {"Hca", NodeType::channel_adapter},
         {"Rt", NodeType::router}}};
    const auto* type =
        std::ranges::find_if(types, [&](const auto& each) { return line.skip(each.first); });
    if (type == types.end() || !is_rest_of_heading(line)) {
        return false;
    }
    const unsigned ports = parse_count(line.take(line.rest().find_first_not_of("0123456789")),
                                       "a node's number of ports", Topology::most_ports_of_a_node);
    Survey::Node& node = *(current_ = &mention(line.quoted("the node's name")));
    if (node.type.value_or(type->second) != type->second || (node.record && node.ports != ports)) {
        refuse("{} is another kind of node, or has another number of ports, at {}", quote(node.id),
               node.place.text());
    }
    management::Identity identity = std::exchange(coming_, {.device_id = coming_.device_id});
    const bool is_repeated = node.record && !guid_is_given_;
    identity.guid = is_repeated ? node.identity.guid : next_guid(type->second, node.id, ports);
    if (node.record && identity.guid != node.identity.guid) {
        refuse("{} has another GUID at {}", quote(node.id), node.place.text());
    }
    identity.system_guid = identity.system_guid == Guid{} ? identity.guid : identity.system_guid;
    identity.description = line.skip("#") && !line.at_end() ? read_description(line) : node.id;
    identity.enhanced_port0 = line.skip("enhanced");
    if (!node.record) {
        survey_.describe(node, type->second, identity, ports);
    }
    if ((line.skip("base") || identity.enhanced_port0) && line.skip("port")) {
        line.expect("0");
    }
    Survey::StatedAddress address = read_lid_and_lmc(line);
    address.guid = std::exchange(coming_port_guid_, {});
    if (node.type == NodeType::switch_node) {
        survey_.add_address({&node, 0}, address);
    }
    return true;
}

Survey::End Records::read_own_port(Cursor& line) {
    if (current_ == nullptr) {
        refuse("this port comes before any Switch or Ca line");
    }
    const Survey::End end{current_, read_port_number(line)};
    if (end.port < 1 || end.port > current_->ports) {
        refuse("{} has ports 1 to {}, so no port {}", quote(current_->id), current_->ports,
               end.port);
    }
    survey_.add_address(end, {.guid = read_port_guid(line)});
    return end;
}

void Records::read_cable(Cursor& line) {
    const Survey::End near = read_own_port(line);
    const std::string_view name = line.quoted("the other node's name");
    Survey::LinkFacts facts;
    if (name.find('@') != std::string_view::npos) {
        read_remarks(line, near, std::nullopt, facts);
        to_aliases_.push_back({near, alias_of(name), facts, survey_.here});
        return;
    }
    const Survey::End far{&mention(name), line.skip("[") ? read_port_number(line) : 1};
    survey_.add_address(far, {.guid = read_port_guid(line)});
    read_remarks(line, near, far, facts);
    survey_.add_link(near, far, facts);
}

/// Parses the rest of a cable line: ibsim's masks, then the "#" comment, which carries data.
void Records::read_remarks(Cursor& line, Survey::End near, std::optional<Survey::End> far,
                           Survey::LinkFacts& facts) {
    facts.enabled = enabled_;
    while (!line.at_end() && !line.skip("#")) {
        Cursor mask = line;
        const char key = mask.take(1).front();
        if (!mask.skip("=") || !read_mask(key, mask, facts.enabled)) {
            line.fail("w=, s=, e= or a comment");
        }
        line = mask;
    }
    if (near.node->type != NodeType::switch_node) {
        survey_.add_address(near, read_lid_and_lmc(line));
    }
    if (!far || !line.rest().starts_with('"')) {
        return;
    }
    const std::string_view description = read_description(line);
    if (!far->node->record) {
        far->node->identity.description = description;
    }
    survey_.add_address(*far, read_lid_and_lmc(line));
    read_rate(line, facts);
    facts.medium = parse_medium(line.word());
    if (facts.medium) { // "weft topology" appends the medium and the length
        facts.centimetres = parse_centimetres(line.word());
    }
}

std::string Records::alias_of(std::string_view name) const {
    return name.find('@') == std::string_view::npos
               ? weft::format("{}@{}", module, name)
               : weft::format("{}{}", name.starts_with('@') ? module : "", name);
}

void Records::read_alias(Cursor& line) {
    const Survey::End end = read_own_port(line);
    if (const std::string alias = alias_of(line.quoted("an alias"));
        aliases_.try_emplace(alias, end).first->second != end) {
        refuse("the alias {} is already another port's", quote(alias));
    }
}

void Records::finish() {
    for (const Mention& each : to_aliases_) {
        survey_.here = each.place;
        const auto far = aliases_.find(each.alias);
        if (far == aliases_.end()) {
            refuse("there is no alias {}", quote(each.alias));
        }
        survey_.add_link(each.near, far->second, each.facts);
    }
}

} // namespace weft::fabric
