// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Tables look only at the destination, so all the hosts of one switch have the same paths from
// there on. Following one of them for all makes the work grow with switches times hosts.
#pragma once

#include "fabric/routes/routes.hpp"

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
inline Routes::End entrance_of(const Routes& routes, Routes::End source) {
    const std::optional<Routes::End> peer = routes.port(source).peer;
    if (!peer) {
        return {UINT32_MAX, 0};
    }
    return routes.nodes[peer->node].is_switch ? Routes::End{peer->node, 0} : *peer;
}

} // namespace weft::fabric
