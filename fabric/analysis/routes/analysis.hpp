// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Assesses a routing, and compares two routings. A path goes from one HCA's port to one LID of
// another HCA's port.
#pragma once

#include "routes/routes.hpp"

namespace weft::fabric {

/// How many paths use each direction of the cables between switches.
struct Balance {
    size_t links = 0;
    uint64_t least = 0;
    uint64_t most = 0;
    double mean = 0;
    std::string busiest;
};

struct Assessment {
    uint64_t paths = 0; ///< those that arrive and that the partitions allow
    unsigned most_hops = 0;
    Balance balance;
    /// VLs, such as "switch1:5 VL0", each of which can wait for the next, and the last for the
    /// first. Under load they deadlock. Empty if there is no such cycle.
    std::vector<std::string> credit_loop;
};

/// Without path SLs, credit loops are sought as if all traffic used SL 0. If only some ports have
/// path SLs, only those ports' paths are searched.
Assessment assess(const Routes& routes);

struct Difference {
    struct Example {
        std::string from;
        std::string to;
        std::vector<std::string> before; ///< the output ports along the path, as far as it gets
        std::vector<std::string> after;
    };
    struct Paths {
        uint64_t count = 0;
        std::vector<Example> examples; ///< at most 5
    };
    Paths changed;
    Paths lost;
    Paths gained;
};

/// Reconciles what only one of the two routings knows: saved routes may lack the partitions, or not
/// mark aggregation nodes. Returns false if it had to drop partitions that may keep some hosts
/// apart.
bool make_comparable(Routes& one, Routes& other);

/// Ports are matched by GUID, so a new LID is no change.
Difference compare(const Routes& before, const Routes& after);

} // namespace weft::fabric
