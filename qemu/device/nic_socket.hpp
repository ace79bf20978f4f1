// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The cable's end at an ordinary NIC of QEMU's. Its "stream" back end puts each frame after a
// length of four bytes.
#pragma once

#include "base/connection.hpp"
#include "network/plain_nic.hpp"

#include <optional>

namespace weft::device {

class NicSocket {
  public:
    NicSocket(posix::Reactor& reactor, fabric::PlainNic& nic, const std::filesystem::path& socket);
    NicSocket(const NicSocket&) = delete;
    NicSocket& operator=(const NicSocket&) = delete;
    ~NicSocket() { nic_.plug_into({}); }

    /// Sends what is waiting, and lets go of a QEMU that has gone.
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
