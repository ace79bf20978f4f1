// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Running stock management programs natively: in the image's root, with libweft-umad.so between
// libibumad and a node of the lab's fabric.
#pragma once

#include "api/folder.hpp"

namespace weft::lab {

/// Within the lab's folder, for the programs that run as if on the node with that index. "sys" in
/// it is a copy of the node's files in /sys, for those that open them in a way that libweft-umad.so
/// does not see.
inline std::string node_folder(uint32_t node) { return std::format("nodes/{}", node); }

/// `binds` are more of bubblewrap's options. Only what they bind is writable, so the program can
/// write no file that would vanish with it.
Arguments native_command(const LabFolder& lab, uint32_t node, const Arguments& binds,
                         const Arguments& command, const std::string& manager_suffix = {});

/// The options that show it the host's own files, apart from the system's, and start it in our
/// folder. An OpenSM keeps its log and its cache in the node's folder.
Arguments host_binds(uint32_t node);

} // namespace weft::lab
