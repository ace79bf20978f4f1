// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How a fabric's cabling differs from its plan.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

/// One finding for each thing that someone must go and put right. Nodes have the plan's names. The
/// kinds are "swapped", "replaced", "wrong-port", "missing", "extra" and "slow". Throws
/// std::invalid_argument if the two have no node in common.
std::vector<Finding> differences_between(const Topology& plan, const Topology& found);

} // namespace weft::fabric
