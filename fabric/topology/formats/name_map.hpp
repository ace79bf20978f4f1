// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A node-name map, as infiniband-diags and OpenSM read it: a line for each node, such as
//
//     0x0002c90200001234 "leaf1"
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

using NameMap = std::unordered_map<Guid, std::string>;

/// Of two lines for one GUID, the first counts. Throws std::invalid_argument, with the line.
NameMap read_name_map(const std::string& name, std::string_view text);

} // namespace weft::fabric
