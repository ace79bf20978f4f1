// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The lab's copy of --opensm. The program runs in the layer "lab" or in a guest, so it is copied
// with OpenSM's libraries and with any others that it needs and the image lacks.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

namespace weft::lab {

/// Relative to the lab's folder.
constexpr const char* own_opensm_folder = "settings/own-opensm";

/// Copies the plan's --opensm, if any. Returns whether the copy has changed. Throws if the program
/// cannot run in the image.
bool stage_own_opensm(const LabFolder& lab, const Plan& plan);

} // namespace weft::lab
