// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The performance management agent (PMA), which reports and clears a port's counters.
#pragma once

#include "management/node.hpp"

namespace weft::management {

wire::MadStatus performance_agent(Node& node, Request request);

} // namespace weft::management
