// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Chooses the guests' kernels and rdma-core, and which guests gdb can attach to.
#pragma once

#include "config/plan.hpp"

namespace weft::lab {

/// Adds any kernel or rdma-core build tree to the plan's shares. Throws if an option is invalid.
void choose_stack(Plan& plan, const fabric::Topology& topology, const LabOptions& options);

} // namespace weft::lab
