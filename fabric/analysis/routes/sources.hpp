// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Tables look only at the destination, so all the hosts of one switch have the same paths from
// there on. Following one of them for all makes the work grow with switches times hosts.
#pragma once

#include "routes/routes.hpp"

#include <map>

namespace weft::fabric {

/// Host ports that stand for each other as sources.
template <class Member> struct Sources {
    std::vector<Member> members;

    /// One that is not the destination itself, and for how many it stands. Null if there is none.
    [[nodiscard]] std::pair<const Member*, uint64_t> towards(const Member& destination) const {
        const bool is_among = std::ranges::binary_search(members, destination);
        const size_t first = members.front() == destination ? 1 : 0;
        return {first < members.size() ? &members[first] : nullptr,
                members.size() - (is_among ? 1 : 0)};
    }
};

/// The same for ports on one switch, and for ports with no link; else different.
inline PortId entrance_of(const Routes& routes, PortId source) {
    const std::optional<PortId> peer = routes.port(source).peer;
    if (!peer) {
        return {UINT32_MAX, 0};
    }
    return routes.nodes[peer->node].is_switch ? PortId{peer->node, 0} : *peer;
}

/// The same for sources whose packets meet the same fate: they have one entrance and the same
/// partitions. A port whose paths have service levels of their own is like no other.
using Likeness = std::pair<PortId, std::optional<std::vector<PKey>>>;

inline Likeness likeness_of(const Routes& routes, PortId source) {
    const Routes::Port& port = routes.port(source);
    return {port.sls.empty() ? entrance_of(routes, source) : source, port.pkeys};
}

inline std::vector<Sources<PortId>> group_sources(const Routes& routes) {
    std::map<Likeness, size_t> places;
    std::vector<Sources<PortId>> groups;
    for (const PortId source : routes.host_ports()) {
        const size_t place =
            places.try_emplace(likeness_of(routes, source), groups.size()).first->second;
        groups.resize(places.size());
        groups[place].members.push_back(source);
    }
    return groups;
}

} // namespace weft::fabric
