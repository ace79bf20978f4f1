// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A native host's own view of the files.
#pragma once

#include "host/plan.hpp"

namespace weft::host {

/// Gives this mount namespace its own /run, /dev, /etc, /sys and /proc, and with `plan.roots` its
/// own root. `folder` is the host's. The caller must be in the host's other namespaces.
void set_up_files(const Plan& plan, const Path& folder);

} // namespace weft::host
