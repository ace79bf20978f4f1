// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Waiting for a lab: until its guests answer and, if it has a subnet manager, its ports are Active,
// its routes are set and IPoIB works. Each gives up with a Failure if the lab fails, or gets
// nowhere for minutes.
#pragma once

#include "supervisor/call.hpp"

namespace weft::lab {

/// As api::Wait, without its timeout and its ports.
Task<> wait_until_ready(Call& call, api::Wait request);

/// For a sweep of the manager's that goes beyond that count of steps, and for its end.
Task<> wait_for_sweep(Call& call, const OpenSm& manager, uint64_t steps_before);

} // namespace weft::lab
