// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Writes the guests' settings folder, which qemu/guest/overlay/usr/lib/weft/boot reads.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

namespace weft::lab {

/// The lab's SSH key, relative to the lab's folder.
constexpr const char* key_file = "settings/lab_key";

void write_guest_settings(const LabFolder& lab, const Plan& plan);

} // namespace weft::lab
