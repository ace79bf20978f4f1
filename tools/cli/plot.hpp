// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Pictures of simulations' results, which matplotlib draws in a layer of its own.
#pragma once

#include "cli/command.hpp"

namespace weft::cli {

/// Throws a usage error unless a picture of that kind can be written there.
void check_picture(const Path& picture);
void plot(const Json& results, const Path& picture);

} // namespace weft::cli
