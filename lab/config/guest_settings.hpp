// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Writes the guests' settings folder, which qemu/guest/overlay/usr/lib/weft/boot reads.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

namespace weft::lab {

/// The lab's SSH key, relative to the lab's folder.
constexpr const char* key_file = "settings/lab_key";

/// Lines for ssh_config that give the user to be on each native host, or on each guest.
std::string ssh_users(const Plan& plan, bool of_natives);

void write_guest_settings(const LabFolder& lab, const Plan& plan);

} // namespace weft::lab
