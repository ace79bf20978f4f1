// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Connects an ordinary QEMU NIC to the fabric. QEMU's "stream" netdev prefixes each frame with a
// 4-byte big-endian length.
#pragma once

#include "base/connection.hpp"
#include "network/plain_nic.hpp"

#include <optional>

namespace weft::device {

class NicSocket {
  public:
    NicSocket(posix::Reactor& reactor, fabric::PlainNic& nic, const std::filesystem::path& socket);
    ~NicSocket() { nic_.plug_into({}); }

    /// Sends the buffered frames, and drops the connection if QEMU has closed it.
    void flush();

  private:
    void accept_client();
    void read_frames(posix::Connection& client);
    bool write_frame(posix::Connection& client, std::span<const std::byte> frame);

    posix::Reactor& reactor_;
    fabric::PlainNic& nic_;
    std::optional<posix::Connection> client_;
    link::Task flusher_{[this] { flush(); }};
    posix::Reactor::Watch listener_;
};

} // namespace weft::device
