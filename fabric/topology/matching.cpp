// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/matching.hpp"

#include "base/refusal.hpp"

#include <deque>
#include <map>

namespace weft::fabric {

Matching::Matching(const Topology& plan, const Topology& found)
    : plan_(plan), found_(found), in_found_(plan.nodes().size()), in_plan_(found.nodes().size()),
      is_stand_in_(plan.nodes().size()) {
    // A host's HCAs share its name. Their descriptions or GUIDs tell them apart, or else their
    // order, unless one is absent.
    const auto is_like = [&](auto management::Identity::* part) {
        return [&, part](uint32_t one, uint32_t other) {
            return plan.nodes()[one].identity.*part == found.nodes()[other].identity.*part;
        };
    };
    match_namesakes(is_like(&management::Identity::description));
    match_namesakes(is_like(&management::Identity::guid));
    match_namesakes([&](uint32_t one, uint32_t /*other*/) {
        const std::string& name = plan.nodes()[one].name;
        return plan.named(name).size() == found.named(name).size();
    });
    match_namesakes([&](uint32_t one, uint32_t other) { return occupant_of(one) == other; });
    match_namesakes([](uint32_t /*one*/, uint32_t /*other*/) { return true; });
    match_by_guid();
    if (std::ranges::none_of(in_found_, &std::optional<uint32_t>::has_value)) {
        refuse("the two files have no node's name or GUID in common; is one of another fabric, or "
               "does it need --node-name-map?");
    }
    match_by_place();
}

bool Matching::join(uint32_t planned, uint32_t found) {
    const Topology::Node& one = plan_.nodes()[planned];
    const Topology::Node& other = found_.nodes()[found];
    if (in_found_[planned] || in_plan_[found] || one.is_switch() != other.is_switch() ||
        one.is_aggregation_node() || other.is_aggregation_node()) {
        return false;
    }
    in_found_[planned] = found;
    in_plan_[found] = planned;
    return true;
}

void Matching::match_namesakes(const std::function<bool(uint32_t, uint32_t)>& test) {
    for (uint32_t planned = 0; planned < in_found_.size(); ++planned) {
        const Topology::Node& node = plan_.nodes()[planned];
        if (in_found_[planned]) {
            continue;
        }
        for (const uint32_t found : found_.named(node.name)) {
            if (test(planned, found) && join(planned, found)) {
                break;
            }
        }
    }
}

void Matching::match_by_guid() {
    for (uint32_t planned = 0; planned < in_found_.size(); ++planned) {
        for (const management::Address& address : plan_.nodes()[planned].identity.addresses) {
            if (const std::optional<uint32_t> found = found_.owner_of(address.guid)) {
                join(planned, *found);
            }
        }
    }
}

/// The node that is at most of the matched ports to which the plan cables this one.
std::optional<uint32_t> Matching::occupant_of(uint32_t planned) const {
    std::map<uint32_t, unsigned> votes;
    unsigned voters = 0;
    for (const auto& [end, peer] : plan_.links_of(planned)) {
        const std::optional<uint32_t> neighbour = in_found_[peer.node];
        if (neighbour && peer.port <= found_.nodes()[*neighbour].ports) {
            if (const std::optional<PortId> there = found_.peer_of({*neighbour, peer.port})) {
                ++votes[there->node];
                ++voters;
            }
        }
    }
    const auto winner =
        std::ranges::find_if(votes, [=](const auto& each) { return 2 * each.second > voters; });
    return winner == votes.end() ? std::nullopt : std::optional{winner->first};
}

/// Each match may let the node's neighbours be matched in turn.
void Matching::match_by_place() {
    std::deque<uint32_t> waiting(in_found_.size());
    std::ranges::generate(waiting, [next = 0U]() mutable { return next++; });
    for (; !waiting.empty(); waiting.pop_front()) {
        const uint32_t planned = waiting.front();
        const std::optional<uint32_t> found =
            in_found_[planned] ? std::nullopt : occupant_of(planned);
        if (!found || !join(planned, *found)) {
            continue;
        }
        const Topology::Node& one = plan_.nodes()[planned];
        const Topology::Node& other = found_.nodes()[*found];
        is_stand_in_[planned] = !one.anonymous && !other.anonymous;
        for (const auto& [end, peer] : plan_.links_of(planned)) {
            waiting.push_back(peer.node);
        }
    }
}

} // namespace weft::fabric
