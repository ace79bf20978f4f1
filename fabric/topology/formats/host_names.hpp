// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which HCAs share a host. InfiniBand has no notion of one, but Linux describes each HCA as
// "HOSTNAME DEVICE" once it has booted. Until then the HCA has its factory's description.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

/// Names hosts and switches after their descriptions, or after their GUIDs where a description says
/// nothing or says the same as another.
void choose_names(std::vector<Topology::Node>& nodes);

} // namespace weft::fabric
