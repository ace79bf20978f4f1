// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How a lab stands, as "weft status" has it, but for the nodes.
#pragma once

#include "api/lab.hpp"

#include <nlohmann/json_fwd.hpp>

namespace weft::lab {

nlohmann::json describe(const Lab& lab);

} // namespace weft::lab
