// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The files in a lab's folder that QEMU uses, and how a program in a layer's tree finds the host's
// files. Both ways also work in weft's container, where nothing can be mounted.
#pragma once

#include "base/format.hpp"
#include "base/process.hpp"

namespace weft::qemu {

/// The bubblewrap options that make the lab's folder the working folder.
inline Arguments work_in(const std::string& folder) {
    return {"--bind", folder, "/lab", "--chdir", "/lab"};
}

/// Where a program in a layer finds one of the host's paths that has been exposed to it.
inline std::string exposed(const std::string& path) { return "/host" + path; }

/// Adds the option that shows one of the host's files or folders, and returns where it shows.
inline std::string expose(Arguments& binds, const std::string& path, bool read_only = true) {
    append(binds, {read_only ? "--ro-bind" : "--bind", path, exposed(path)});
    return binds.back();
}

/// Holds each guest's settings, which qemu/guest/overlay/usr/lib/weft/boot reads.
constexpr const char* settings_folder = "settings";

/// `adapter` is the HCA's index in the topology. A VF that is lent to another VM has a second
/// socket, for its PF's VM.
inline std::string adapter_socket(uint32_t adapter, bool is_placeholder = false) {
    return weft::format("hca{}{}.sock", adapter, is_placeholder ? ".lent" : "");
}

/// QEMU's ID of the root port above a guest's HCA. The first slot is 1.
inline std::string root_port_id(unsigned slot) { return weft::format("weft-slot{}", slot); }

// File name suffixes, each appended to a guest's name.
constexpr const char* console_socket = ".console.sock";
constexpr const char* debugger_socket = ".gdb.sock";
constexpr const char* ethernet_socket = ".ethernet.sock";
constexpr const char* input_socket = ".input.sock"; ///< of the guest's agent
constexpr const char* output_socket = ".output.sock";
constexpr const char* sftp_socket = ".sftp.sock"; ///< for qemu/guest/scp-transport
inline std::string share_socket(size_t index) { return weft::format(".share{}.sock", index); }

} // namespace weft::qemu
