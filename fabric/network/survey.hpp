// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds what is moving in a divided fabric that runs in slow motion; see link/slow_motion.hpp.
#pragma once

#include "network/shards.hpp"

namespace weft::fabric {

/// In lockstep.
void survey_all(Shards& shards);

} // namespace weft::fabric
