// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Running commands in a guest. The supervisor holds one SSH connection to each, over serial ports,
// and every command is a session on it: it needs no network, and no handshake on an emulated CPU.
#pragma once

#include "api/lab.hpp"

namespace weft::lab {

/// The supervisor's connection.
Arguments ssh_master_command(const Lab& lab, const Plan& plan, const Guest& guest);

/// A session on it. `options` are ssh's, and `script` is for the guest's shell.
Arguments ssh_session_command(const Lab& lab, const Plan& plan, const Guest& guest,
                              const Arguments& options, const std::string& script = {});

/// Runs a short script of our own, and returns what it said. Throws if it fails.
std::string capture_in_guest(const Lab& lab, const Plan& plan, const Guest& guest,
                             const std::string& script);

/// For the guest's kernel to learn that these HCAs of its have been taken out, or put back.
std::string hotplug_script(const Guest& guest, const std::vector<uint32_t>& adapters, bool are_out);

struct GuestCommand {
    Arguments command;
    Arguments environment; ///< NAME=VALUE
    std::string user = "root";
    bool terminal = false;
};

/// Runs a command with our standard streams, passes signals on to it, and returns its exit status.
/// If we end before it does, in any way, it is killed. Throws if the guest or the lab fails first.
int run_in_guest(const Lab& lab, const Plan& plan, const Guest& guest, const GuestCommand& request);

} // namespace weft::lab
