// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Running stock management programs natively: in the image's root, with libweft-umad.so between
// libibumad and a node of the lab's fabric.
#pragma once

#include "supervisor/sysfs_copy.hpp"

namespace weft::lab {

/// `binds` are more of bubblewrap's options. Only what they bind is writable, so the program can
/// write no file that would vanish with it.
Arguments native_command(const Lab& lab, const Plan& plan, const SysfsCopy& node,
                         const Arguments& binds, const Arguments& command,
                         const std::string& manager_suffix = {});

/// The options that show it the host's own files, apart from the system's, and start it in our
/// folder. An OpenSM keeps its log and its cache in the node's folder.
Arguments host_binds(const SysfsCopy& node);

/// bubblewrap passes no signal on, so this sends one to the command that it runs.
void signal_command(const Process& bubblewrap, int number);

} // namespace weft::lab
