// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads a real fabric from what ibnetdiscover or iblinkinfo printed, OpenSM's subnet.lst,
// ibdiagnet's .lst or .net_dump, or an ibsim net file.
#pragma once

#include "topology/formats/name_map.hpp"

namespace weft::fabric {

struct ParsedTopology {
    Topology topology;
    std::vector<std::string> warnings;
};

/// Gets the text of a file that a net file includes. Throws std::invalid_argument if it cannot.
using Includer = std::function<std::string(const std::string& name)>;

struct ReadOptions {
    NameMap names; ///< which replace those nodes' descriptions
    /// For a fabric that is only examined. One that is to run must not give two ports one LID.
    bool allows_duplicate_lids = false;
    bool may_be_empty = false;
};

/// Skips lines that are not of the text's format. A line that starts like one that is, but cannot
/// be parsed or contradicts another, throws std::invalid_argument with its file and line.
ParsedTopology read_topology(const std::string& name, std::string_view text,
                             const Includer& include, const ReadOptions& options = {});

} // namespace weft::fabric
