// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a TOPOLOGY argument stands for: a generator, a file of a real fabric, or a lab file.
#pragma once

#include "config/options.hpp"
#include "daemon/saved_state.hpp"
#include "topology/subnets.hpp"

#include <map>

namespace weft::lab {

/// The limit in bytes, with included files. The largest subnet takes about a third of this.
constexpr size_t longest_topology_file = 128 << 20;

struct Source {
    fabric::Topology topology;
    LabOptions options; ///< from the lab file, if the source is one
    // These are from a lab file too.
    daemon::SavedState state;
    std::map<std::string, std::string> sm_files; ///< in place of --sm-config's, by name

    std::vector<fabric::Island> islands;
    std::vector<fabric::Subnet> subnets; ///< the islands that routers join
    Arguments warnings;

    /// A fabric that is only examined may have two ports with one LID.
    enum Use : uint8_t { to_run, to_examine };

    /// "-" is standard input. The `vfs` and the node-name map that are `given` replace a lab
    /// file's. Throws std::invalid_argument.
    static Source load(const std::string& argument, const LabOptions& given = {}, Use use = to_run);
};

} // namespace weft::lab
