// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/formats/link_info.hpp"

#include "topology/formats/seen_rates.hpp"

#include <cstring>
#include <set>

namespace weft::fabric {
namespace {

Guid read_any_guid(Cursor& line) {
    return Guid{line.rest().starts_with("0x") ? line.number("a GUID", UINT64_MAX) : 0};
}

/// Parses "LID PORT[LABEL]". The label is the port's number on the front of a chassis.
void read_lid_and_port(Cursor& line, PortOwners::Side& side) {
    side.lid = static_cast<Lid>(line.number("a LID", UINT16_MAX));
    side.port = line.number("a port's number", Topology::most_ports_of_a_node);
    line.expect("[");
    line.take(line.rest().find(']'));
    line.expect("]");
}

/// -l pads the near end's description with spaces on the left.
std::string_view read_padded(Cursor& line) {
    return Cursor{line.quoted("a description", '"', true)}.rest();
}

/// Parses "4X 25.78125 Gbps Active/ LinkUp".
Survey::LinkFacts read_link_state(Cursor state) {
    const std::string_view width = state.word();
    if (state.skip("(")) { // the number of a width that is "undefined"
        state.word();
    }
    const std::string_view speed = state.word();
    return parse_seen_rate(width,
                           state.rest().find("FDR10") != std::string::npos ? "FDR10" : speed);
}

/// Parses "(Could be 4X Could be 53.125 Gbps)", which says what both ends support.
link::Rates read_could_be(std::string_view remark, link::Rates seen) {
    for (size_t at = 0; (at = remark.find("Could be", at)) != std::string_view::npos;) {
        Cursor claim{remark.substr(at += std::strlen("Could be"))};
        const std::string_view word = claim.word();
        if (word.ends_with('X') || word.ends_with("X)")) {
            seen.widths = parse_width(word.substr(0, word.find(')')));
        } else if (claim.skip("Gbps")) {
            seen.speeds = claim.skip("(FDR10)") ? link::fdr10 : parse_seen_speed(word);
        }
    }
    return seen;
}

} // namespace

bool LinkInfo::read_heading(Cursor line) {
    using enum wire::NodeType;
    End node;
    if (line.skip("Switch") && (line.skip(":"), line.rest().starts_with("0x"))) {
        node.type = switch_node;
        node.guid = read_any_guid(line);
    } else if (const bool is_router = line.skip("Router:"); is_router || line.skip("CA:")) {
        node.type = is_router ? router : channel_adapter;
    } else {
        return false;
    }
    node.description = line.rest().substr(0, line.rest().rfind(':'));
    heading_ = node;
    return true;
}

bool LinkInfo::read(Cursor line) {
    if (!line.at_digit()) {
        return read_heading(line);
    }
    const size_t opening = line.rest().find("==(");
    if (opening == std::string_view::npos) {
        return false;
    }
    Cursor head{line.take(opening)};
    Line& entry = lines_.emplace_back(Line{.place = survey_.here});
    const Guid guid = read_any_guid(head);
    if (head.rest().starts_with('"')) {
        entry.near.description = read_padded(head);
    } else if (heading_ && (heading_->guid == Guid{}) != (guid == Guid{})) {
        entry.near = *heading_;
    } else {
        refuse("the Switch or CA line of this port's node is missing");
    }
    entry.near.guid = guid != Guid{} ? guid : entry.near.guid;
    read_lid_and_port(head, entry.near);

    line.expect("==(");
    const Cursor state{line.take(line.rest().find("==>"))};
    line.expect("==>");
    if (!line.at_digit()) { // the port is down, or its peer did not answer
        return true;
    }
    End& far = entry.far.emplace();
    far.guid = read_any_guid(line);
    read_lid_and_port(line, far);
    far.description = read_padded(line);
    entry.facts = read_link_state(state);
    if (entry.facts.seen) {
        entry.facts.could_be = read_could_be(line.rest(), *entry.facts.seen);
    }
    return true;
}

/// For a node that has no line of its own, as with --switches-only.
void LinkInfo::make_up_guid(End& end) {
    Guid& known = guids_[{end.lid, end.description}];
    if (known == Guid{} || end.lid == Lid::none) {
        if (made_up_ == 0) {
            survey_.warn(weft::format("{} has no lines of its own, so its GUID is made up, as is "
                                      "that of any other such node",
                                      quote(end.description)));
        }
        known = make_guid(4, ++made_up_);
    }
    end.guid = known;
}

void LinkInfo::find_far_guids() {
    const auto key_of = [](const End& one, const End& other) {
        return std::tuple{one.lid,   one.port,   one.description,
                          other.lid, other.port, other.description};
    };
    std::map<decltype(key_of({}, {})), std::set<Guid>> owners;
    for (const auto& [near, far, facts, place] : lines_) {
        if (far && far->guid == Guid{}) {
            owners[key_of(near, *far)].insert(near.guid);
        }
        if (near.type == wire::NodeType::switch_node) {
            guids_[{near.lid, near.description}] = near.guid;
        }
    }
    for (auto& [near, far, facts, place] : lines_) {
        if (!far || far->guid != Guid{}) {
            continue;
        }
        survey_.here = place;
        const auto found = owners.find(key_of(*far, near));
        if (found == owners.end()) {
            make_up_guid(*far);
        } else if (found->second.size() == 1) {
            far->guid = *found->second.begin();
        } else {
            refuse(R"(several nodes are {} with the LID {}; "iblinkinfo -l" tells them apart)",
                   quote(far->description), raw(far->lid));
        }
    }
}

/// Where no heading says, a switch is known by its ports sharing one GUID.
void LinkInfo::find_types() {
    std::vector<End*> ends;
    for (Line& line : lines_) {
        ends.push_back(&line.near);
        if (line.far) {
            ends.push_back(&*line.far);
        }
    }
    std::unordered_map<Guid, End> known;
    for (const End* end : ends) {
        End& first = known.try_emplace(end->guid, *end).first->second;
        if (end->type != wire::NodeType{}) {
            first.type = end->type;
        } else if (first.type == wire::NodeType{} && first.port != end->port) {
            first.type = wire::NodeType::switch_node;
        }
    }
    for (End* end : ends) {
        end->type = std::max(known[end->guid].type, wire::NodeType::channel_adapter);
    }
}

void LinkInfo::finish() {
    find_far_guids();
    find_types();
    PortOwners owners{survey_};
    for (const Line& line : lines_) { // so that the nodes keep the order of their own lines
        survey_.here = line.place;
        owners.place(line.near, line.near.description);
    }
    for (const auto& [near, far, facts, place] : lines_) {
        if (survey_.here = place; far) {
            survey_.add_link(owners.place(near, near.description),
                             owners.place(*far, far->description), facts);
        }
    }
}

} // namespace weft::fabric
