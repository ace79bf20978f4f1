// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The routes of a running lab.
#pragma once

#include "api/lab.hpp"
#include "routes/analysis.hpp"

namespace weft::lab {

/// No table shows a path's service level, by which some routing engines avoid deadlock. So the
/// subnet manager is asked for the SLs if the tables alone have a credit loop, or discard some
/// SL.
std::pair<fabric::Routes, fabric::Assessment> look_at_routes(const Lab& lab);

} // namespace weft::lab
