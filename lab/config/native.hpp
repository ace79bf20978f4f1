// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Running stock management programs natively: in a layer's tree, with libweft-umad.so between
// libibumad and a node of the lab's fabric.
#pragma once

#include "api/folder.hpp"
#include "machine/image.hpp"

namespace weft::lab {

/// The folder, within the lab's, for programs that run as if on that node. Its "sys" is a copy of
/// the node's files in /sys, for programs that open them by calls that libweft-umad.so does not
/// intercept.
inline std::string node_folder(uint32_t node) { return weft::format("nodes/{}", node); }

/// The path by which a native program finds a file of the lab's folder.
std::string in_native_lab(const LabFolder& lab, const std::string& file);

/// `binds` are extra bubblewrap options. Only what they bind is writable, so the program cannot
/// write a file that would vanish with the sandbox.
Arguments native_command(const LabFolder& lab, uint32_t node, const qemu::Layer& layer,
                         const Arguments& binds, const Arguments& command,
                         const std::string& manager_suffix = {});

/// Bubblewrap options that show a program the host's files, except system folders, and start it in
/// our working directory. An OpenSM keeps its log and its cache in the node's folder.
Arguments host_binds(const LabFolder& lab, uint32_t node);

} // namespace weft::lab
