// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Running stock management programs natively: in the image's root, with libweft-umad.so between
// libibumad and a node of the lab's fabric.
#pragma once

#include "lab/lab.hpp"

namespace weft::lab {

/// `node` is a name, description or GUID, and `binds` are more of bubblewrap's options.
Arguments native_command(const Lab& lab, const Plan& plan, const std::string& node,
                         const Arguments& binds, const Arguments& command,
                         const std::string& manager_suffix = {});

/// The options that show it the host's own files, apart from the system's, and start it in our
/// folder.
Arguments host_binds();

/// bubblewrap passes no signal on, so this sends one to the command that it runs.
void signal_command(const Process& bubblewrap, int number);

} // namespace weft::lab
