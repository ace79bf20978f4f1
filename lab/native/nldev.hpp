// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// RDMA netlink, by which libibverbs finds devices, and "rdma dev" and "rdma link" describe them.
#pragma once

#include "kernel/host.hpp"

namespace weft::native {

/// Returns the messages that Linux would answer one request with, an error among them.
std::vector<std::byte> answer_nldev(kernel::Host& host, std::span<const std::byte> request);

} // namespace weft::native
