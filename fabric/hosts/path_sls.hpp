// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The SLs of the paths among some hosts. A routing engine such as torus-2QoS is deadlock-free only
// if each path uses the SL that the SA gives it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace weft::hosts {

struct PathSls {
    /// `from` and `to` are indexes in the caller's list of hosts.
    struct Path {
        uint32_t from;
        uint32_t to;
        uint32_t sl;

        friend auto operator<=>(const Path&, const Path&) = default;
    };

    std::vector<Path> paths; ///< sorted
    uint8_t usual = 0;       ///< the SL of every path that is not in `paths`

    [[nodiscard]] uint8_t of(uint32_t from, uint32_t to) const {
        const auto found = std::ranges::lower_bound(paths, Path{from, to, 0});
        return found != paths.end() && found->from == from && found->to == to ? found->sl : usual;
    }
};

/// For each host, those that it exchanges packets with in either direction.
using Peers = std::vector<std::vector<uint32_t>>;

} // namespace weft::hosts
