// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The QEMU Machine Protocol, in which each line is a JSON object.
#pragma once

#include <string>

namespace weft::qemu {

/// QEMU takes no other command, and sends no event, before "qmp_capabilities".
std::string qmp_command(std::string_view name);

enum class QmpEvent : unsigned char {
    other,
    reset,       ///< the guest is rebooting
    powered_off, ///< by the guest itself
    ssh_opened,  ///< the guest's SSH server has taken its serial port
    ssh_closed,
};

QmpEvent qmp_event_in(const std::string& line);

} // namespace weft::qemu
