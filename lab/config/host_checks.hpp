// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a lab needs from the host, and the narrowest fix for each thing that is missing.
#pragma once

#include "config/plan.hpp"

namespace weft::lab {

struct Finding {
    std::string name;
    bool ok = true;
    std::string detail;
    std::optional<std::string> fix; ///< only if it is not ok
};

/// Runs the checks and changes nothing. Skips the image build's requirements if an image exists.
std::vector<Finding> examine_host(const Plan& plan);

/// Fills in the plan's layers and boot files, and makes them, the templates and any disks that are
/// missing. Throws if a check of the host fails.
void prepare_host(Plan& plan, void (*say)(const std::string& progress));

} // namespace weft::lab
