// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The routes of a running lab.
#pragma once

#include "fabric/routes/analysis.hpp"
#include "lab/lab.hpp"

namespace weft::lab {

/// The subnet manager is asked for each path's service level only up to this many host ports.
constexpr size_t most_ports_for_levels = 2048;

/// Some routing engines avoid deadlock by giving paths different service levels, which no table
/// shows. So where the tables alone have a credit loop, the subnet manager is asked for its paths.
std::pair<fabric::Routes, fabric::Assessment> look_at_routes(const Lab& lab, const Plan& plan);

} // namespace weft::lab
