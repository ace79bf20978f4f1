// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads a real fabric from what ibnetdiscover printed, by default or with -p, or an ibsim net file.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

struct ParsedTopology {
    Topology topology;
    std::vector<std::string> warnings;
};

/// Gets the text of a file that a net file includes. Throws std::invalid_argument if it cannot.
using Includer = std::function<std::string(const std::string& name)>;

/// Skips lines that belong to none of the formats. A line that starts like one of them but cannot
/// be parsed, or that contradicts another, throws std::invalid_argument with its file and line.
ParsedTopology read_topology(const std::string& name, std::string_view text,
                             const Includer& include);

} // namespace weft::fabric
