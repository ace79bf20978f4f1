// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Nodes and ports as the API shows them, wherever they are. Both run in lockstep.
#pragma once

#include "api/nodes.hpp"
#include "network/fabric.hpp"

namespace weft::daemon {

/// Throws if one of the ports has no cable.
std::vector<api::PortStatus> describe_ports(fabric::Fabric& fabric,
                                            const std::vector<fabric::PortId>& ends);
std::vector<api::NodeStatus> describe_nodes(fabric::Fabric& fabric,
                                            const std::vector<uint32_t>& indexes);

} // namespace weft::daemon
