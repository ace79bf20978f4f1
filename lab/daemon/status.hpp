// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The state of a fabric's nodes and cabled ports, as "weft status --json" shows it.
#pragma once

#include "network/fabric.hpp"

#include <nlohmann/json_fwd.hpp>

namespace weft::device {

const char* name_of(link::PortState state);
const char* name_of(wire::NodeType type, bool is_plain_nic);

nlohmann::json describe_node(fabric::Fabric& fabric, uint32_t index);
/// It must have a cable.
nlohmann::json describe_port(fabric::Fabric& fabric, fabric::PortId end);

} // namespace weft::device
