// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A subnet manager's gets and sets, given straight to a node.
#pragma once

#include "management/node.hpp"

namespace weft::test {

wire::Mad make_smp(wire::Method method, wire::SmAttribute attribute, uint32_t modifier = 0);

/// Gives the MAD straight to a node's agents. Returns the response.
wire::Mad ask(management::Node& node, wire::Mad mad, unsigned port = 1);
wire::MadStatus change_port(management::Node& node, unsigned port,
                            const std::function<void(wire::PortInfo&)>& change);

} // namespace weft::test
