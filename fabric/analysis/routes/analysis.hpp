// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a routing does for the hosts, and how two differ. A path goes from one HCA's port to one LID
// of another's.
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
    uint64_t paths = 0; ///< that arrive, and that the partitions allow
    unsigned most_hops = 0;
    Balance balance;
    /// VLs, such as "switch1:5 VL0", each of which can wait for the next, and the last for the
    /// first. Under load they deadlock. Empty if there is no such cycle.
    std::vector<std::string> credit_loop;
};

/// If the routes have no service levels, a credit loop is that of traffic on SL 0. If they have
/// some ports', it is among those ports' paths.
Assessment assess(const Routes& routes);

struct Difference {
    struct Example {
        std::string from;
        std::string to;
        std::vector<std::string> before; ///< the ports that it leaves by, as far as it gets
        std::vector<std::string> after;
    };
    struct Paths {
        uint64_t count = 0;
        std::vector<Example> examples; ///< a few
    };
    Paths changed;
    Paths lost;
    Paths gained;
};

/// Makes two routes say the same of what only one of them knows, since saved routes need not say
/// which nodes are aggregation nodes, or have the partitions. Returns false if partitions that
/// may part hosts had to be left out.
bool make_comparable(Routes& one, Routes& other);

/// Ports are matched by GUID, so a new LID is no change.
Difference compare(const Routes& before, const Routes& after);

} // namespace weft::fabric
