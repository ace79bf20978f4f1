// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fabric's nodes and ports, as the API shows them.
#pragma once

#include "api/nodes.hpp"
#include "network/fabric.hpp"

namespace weft::daemon {

api::NodeStatus describe_node(fabric::Fabric& fabric, uint32_t index);
/// The port must have a cable.
api::PortStatus describe_port(fabric::Fabric& fabric, fabric::PortId end);

} // namespace weft::daemon
