// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// All of a topology, for weft's own processes. It is no format to keep.
#pragma once

#include "topology/topology.hpp"

#include <iosfwd>

namespace weft::fabric {

void pack(std::ostream& out, const Topology& topology);
Topology unpack(std::istream& in);

} // namespace weft::fabric
