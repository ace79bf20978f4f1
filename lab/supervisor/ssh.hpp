// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// SSH's command lines. The supervisor holds one connection to each guest, over serial ports, and
// every command is a session on it: it needs no network, and no handshake on an emulated CPU.
#pragma once

#include "api/folder.hpp"

namespace weft::lab {

constexpr int ssh_failed = 255; ///< the exit status for a connection that fails

/// The connection's control socket, relative to the lab's folder.
inline std::string ssh_socket(const std::string& guest) { return guest + ".ssh.sock"; }

/// Runs the master connection, which prints a line once it accepts sessions.
Arguments ssh_master_command(const LabFolder& lab, const std::string& guest);
/// `options` are ssh's, and `script` is for the guest's shell.
Arguments ssh_session_command(const LabFolder& lab, const std::string& guest,
                              const Arguments& options, const std::string& script);
/// Each of `paths` is GUEST:PATH, or a path that the bubblewrap options in `binds` provide.
Arguments scp_command(const LabFolder& lab, const Arguments& binds, const Arguments& paths);

} // namespace weft::lab
