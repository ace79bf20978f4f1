// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Connects an ordinary QEMU NIC to the fabric.
#pragma once

#include "device/frame_socket.hpp"
#include "network/plain_nic.hpp"

namespace weft::device {

class NicSocket {
  public:
    NicSocket(posix::Reactor& reactor, fabric::PlainNic& nic, const std::filesystem::path& socket);
    ~NicSocket() { nic_.plug_into({}); }

    /// Sends the buffered frames, and drops the connection if QEMU has closed it.
    void flush() { socket_.flush(); }

  private:
    void set_connected(bool is_connected);

    fabric::PlainNic& nic_;
    link::Task flusher_{[this] { flush(); }};
    FrameSocket socket_;
};

} // namespace weft::device
