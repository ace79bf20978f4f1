// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A congestion manager's sets, given straight to a node.
#pragma once

#include "management/node.hpp"

namespace weft::test {

wire::Mad make_cc_mad(wire::Method method, wire::CcAttribute attribute, uint32_t modifier = 0);

/// A switch marks every packet that finds two queued. An HCA controls SL 0, waits as many packet
/// times as its index says, and lowers that by one every `ticks`.
void control_congestion(management::Node& node, unsigned ticks, bool is_by_sl = false);

} // namespace weft::test
