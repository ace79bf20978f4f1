// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The PortInfo attribute, through which the subnet manager gives a port its LID and brings it up.
#pragma once

#include "management/node.hpp"

namespace weft::management {

/// The PortInfo of a port. Port 0 is a switch's management port.
wire::PortInfo describe_port(Node& node, unsigned number);

wire::MadStatus port_info(Node& node, Request request);
wire::MadStatus fdr10_port_info(Node& node, Request request);

} // namespace weft::management
