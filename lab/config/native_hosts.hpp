// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Writes the folder from which each native host starts. lab/host/files.cpp mounts what is there.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

namespace weft::lab {

/// Relative to the lab's folder: what weft lays over a guest's disk, unpacked.
constexpr const char* unpacked_overlay = "overlay";

/// Call it after write_guest_settings().
void write_native_hosts(const LabFolder& lab, const Plan& plan, const fabric::Topology& topology);

/// The variables with which a native host's agent starts, as NAME=VALUE.
Arguments native_environment(const Plan& plan);

/// Adds the folder of the programs that a native host borrows from the image, such as ssh.
std::string with_borrowed_programs(const std::string& path);

} // namespace weft::lab
