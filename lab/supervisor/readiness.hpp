// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Waiting for a lab: until its guests answer and, if it has a subnet manager, its ports are Active,
// its routes are set and IPoIB works. Each gives up with a Failure if the lab fails, or gets
// nowhere for minutes.
#pragma once

#include "supervisor/call.hpp"

namespace weft::lab {

/// Does the work of api::Wait, ignoring its `timeout` and `port`.
Task<> wait_until_ready(Call& call, api::Wait request);

/// Waits until the subnet managers have seen to every change of a link that they can reach.
Task<> wait_for_routes(Call& call);
/// The same, but returns once `timeout` has passed.
Task<> wait_for_routes(Call& call, Duration timeout);

/// Waits until the count of sweep steps exceeds `steps_before`, and that sweep has ended.
Task<> wait_for_sweep(Call& call, const OpenSm& manager, uint64_t steps_before);

} // namespace weft::lab
