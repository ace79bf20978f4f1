// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a lab needs from the host, and the narrowest fix for each thing that is missing.
#pragma once

#include "config/plan.hpp"

namespace weft::lab {

struct Finding {
    std::string name;
    bool ok = true;
    std::string detail;
    std::string fix; ///< only if it is not ok
};

/// Changes nothing. What only building the image needs is skipped once there is one.
std::vector<Finding> examine_host(const Plan& plan, const qemu::Image& image);

/// Fills in the plan's image and makes its disks, if need be. Throws the first finding that is not
/// ok.
void prepare_host(Plan& plan);

} // namespace weft::lab
