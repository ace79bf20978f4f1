// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An address of the RDMA CM's: an IP address and a port, or a GID and a service ID (AF_IB).
#pragma once

#include "kernel/ip_stack.hpp"

#include <sys/socket.h>

namespace weft::kernel {

struct SocketAddress {
    sa_family_t family = AF_UNSPEC;
    Gid host;
    /// For IP, only its low 16 bits are used, and they are the port.
    uint64_t service_id = 0;
    uint64_t service_mask = UINT64_MAX;
    uint32_t scope = 0; ///< an interface's index, for a link-local IPv6 address
    PKey pkey{};

    /// Throws unless the bytes are exactly a sockaddr_in, sockaddr_in6 or sockaddr_ib.
    static SocketAddress read(std::span<const std::byte> bytes);
    /// Returns the size, which is 0 for AF_UNSPEC. `out` is a sockaddr_storage.
    uint16_t write(std::span<std::byte> out) const; // NOLINT(modernize-use-nodiscard)

    [[nodiscard]] uint16_t port() const { return static_cast<uint16_t>(service_id & service_mask); }
    /// As in Linux, a loopback address names no port of an HCA either.
    [[nodiscard]] bool is_any() const { return is_unspecified(host) || is_loopback(host); }
};

} // namespace weft::kernel
