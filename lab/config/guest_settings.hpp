// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The folder from which guests learn who they are. qemu/guest/overlay/usr/lib/weft/boot reads it.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

namespace weft::lab {

/// Within the lab's folder.
constexpr const char* key_file = "settings/lab_key";

void write_guest_settings(const LabFolder& lab, const Plan& plan);

} // namespace weft::lab
