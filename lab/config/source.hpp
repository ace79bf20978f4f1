// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a TOPOLOGY argument stands for: a generator, a file of a real fabric, or a lab file.
#pragma once

#include "config/options.hpp"
#include "topology/subnets.hpp"

namespace weft::lab {

/// The limit in bytes, with included files. The largest subnet takes about a third of this.
constexpr size_t longest_topology_file = 128 << 20;

struct Source {
    fabric::Topology topology;
    LabOptions options; ///< from the lab file, if the source is one
    std::vector<fabric::Island> islands;
    std::vector<fabric::Subnet> subnets; ///< the islands that routers join
    Arguments warnings;

    /// "-" is standard input. `vfs`, if any, replace a lab file's. Throws std::invalid_argument.
    static Source load(const std::string& argument, const Arguments& vfs = {});
};

} // namespace weft::lab
