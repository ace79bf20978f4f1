// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files in a lab's folder that QEMU uses. QEMU and SSH run in the image's root, where that
// folder is /lab.
#pragma once

#include "base/process.hpp"

#include <format>

namespace weft::qemu {

inline std::string inside(const std::string& file) { return "/lab/" + file; }
/// The bubblewrap options that mount the lab's folder at /lab.
inline Arguments bind_inside(const std::string& folder) { return {"--bind", folder, "/lab"}; }

/// Holds each guest's settings, which qemu/guest/overlay/usr/lib/weft/boot reads.
constexpr const char* settings_folder = "settings";

/// `adapter` is the HCA's index in the topology.
inline std::string adapter_socket(uint32_t adapter) { return std::format("hca{}.sock", adapter); }

// File name suffixes, each appended to a guest's name.
constexpr const char* console_socket = ".console.sock";
constexpr const char* debugger_socket = ".gdb.sock";
constexpr const char* input_socket = ".input.sock"; ///< of the guest's SSH server
constexpr const char* output_socket = ".output.sock";
inline std::string share_socket(size_t index) { return std::format(".share{}.sock", index); }

} // namespace weft::qemu
