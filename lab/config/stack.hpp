// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which kernels and which rdma-core the guests run, and how a developer watches them.
#pragma once

#include "config/plan.hpp"

namespace weft::lab {

/// A developer's trees are added to the plan's shares. Throws what is wrong.
void choose_stack(Plan& plan, const fabric::Topology& topology, const LabOptions& options);

} // namespace weft::lab
