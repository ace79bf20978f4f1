// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The QEMU Machine Protocol, in which each line is a JSON object.
#pragma once

#include "base/posix.hpp"

namespace weft::qemu {

/// QEMU takes no other command, and sends no event, before "qmp_capabilities".
/// `arguments` is a JSON object. It never waits, and the reply is one more line to read.
void send_qmp(const posix::Fd& socket, std::string_view command, std::string_view arguments = "{}");

/// Has a root port report, by AER, a damaged packet or a fatal error of the link's protocol.
void inject_pcie_error(const posix::Fd& socket, std::string_view root_port, bool is_fatal);

enum class QmpEvent : unsigned char {
    other,
    reset,        ///< the guest is rebooting
    powered_off,  ///< by the guest itself
    agent_opened, ///< the guest's agent has taken its serial port
    agent_closed,
    resumed, ///< the CPUs are running, as they are once a template has been restored
    migrated,
    failed, ///< a command or a migration
};

QmpEvent qmp_event_in(const std::string& line);

} // namespace weft::qemu
