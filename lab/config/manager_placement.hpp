// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where in a topology the subnet managers go. Mistakes throw std::invalid_argument.
#pragma once

#include "config/plan.hpp"

namespace weft::lab {

/// Call after the plan's hosts have been placed.
void place_managers(Plan& plan, const Source& source, const LabOptions& options);

} // namespace weft::lab
