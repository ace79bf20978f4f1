// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The command lines of a lab's QEMUs.
#pragma once

#include "api/lab.hpp"

namespace weft::lab {

// What any VM needs to be on the fabric.
unsigned possible_cpus(const Plan& plan);
Arguments processors_and_memory(const Plan& plan);
/// `sockets` is the lab's folder, as that QEMU sees it.
Arguments fabric_devices(const Guest& guest, const Path& sockets);

Arguments guest_command(const Lab& lab, const Plan& plan, const Guest& guest);
/// For one guest's use of a shared folder. Its standard input is the socket that QEMU connects to.
Arguments file_server_command(const Plan& plan, const Share& share);

/// The guests' private Ethernet is made of Unix sockets. Two are cabled straight to each other.
/// More need a hub, which is one more QEMU, with no machine in it.
std::optional<Arguments> hub_command(const Lab& lab, const Plan& plan);

} // namespace weft::lab
