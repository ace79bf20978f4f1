// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the fabric's process makes in its folder.
#pragma once

#include <format>
#include <string>

namespace weft::device {

/// `adapter` is the HCA's index in the topology.
inline std::string adapter_socket_name(size_t adapter) {
    return std::format("hca{}.sock", adapter);
}
constexpr const char* control_socket_name = "fabric.sock";

/// A line of JSON for each fault that starts or ends, from which the lab learns to do its part.
constexpr const char* fault_log_name = "faults.log";

} // namespace weft::device
