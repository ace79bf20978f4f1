// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Taking readings and routes from a running fabric, in lockstep.
#pragma once

#include "network/fabric.hpp"
#include "routes/routes.hpp"
#include "telemetry/reading.hpp"

namespace weft::telemetry {

/// Reads the nodes with indexes in [first, end).
Reading read_ports(fabric::Fabric& fabric, uint32_t first = 0, uint32_t end = UINT32_MAX);

std::vector<fabric::Routes::Node> read_routes(fabric::Fabric& fabric, uint32_t first = 0,
                                              uint32_t end = UINT32_MAX);
/// Only the nodes that a packet from `from` to `to` passes; the others are blank.
fabric::Routes read_routes_along(fabric::Fabric& fabric, PortId from, PortId to);

} // namespace weft::telemetry
