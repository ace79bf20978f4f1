// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Forwarding depends only on the destination, so all the hosts of one switch share their paths from
// there on. Tracing one host for all of them makes the work O(switches * hosts).
#pragma once

#include "routes/routes.hpp"

#include <map>

namespace weft::fabric {

/// A group of host ports whose paths are equivalent, so that one can represent all.
template <class Member> struct Sources {
    std::vector<Member> members;

    /// A member other than `destination` (null if none), and how many members it represents.
    [[nodiscard]] std::pair<const Member*, uint64_t> towards(const Member& destination) const {
        const bool is_among = std::ranges::binary_search(members, destination);
        const size_t first = members.front() == destination ? 1 : 0;
        return {first < members.size() ? &members[first] : nullptr,
                members.size() - (is_among ? 1 : 0)};
    }
};

/// A grouping key: equal for ports on one switch, equal for ports with no link, otherwise unique.
inline PortId entrance_of(const Routes& routes, PortId source) {
    const std::optional<PortId> peer = routes.port(source).peer;
    if (!peer) {
        return {UINT32_MAX, 0};
    }
    return routes.nodes[peer->node].is_switch ? PortId{peer->node, 0} : *peer;
}

/// A grouping key, equal for sources with the same entrance_of() and the same P_Keys, whose packets
/// are treated alike. A port with path SLs of its own is in a group by itself.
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
