// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The socket of a QEMU "stream" network backend, on which each Ethernet frame follows its length.
// One QEMU at a time can connect.
#pragma once

#include "base/connection.hpp"

#include <optional>

namespace weft::device {

class FrameSocket {
  public:
    FrameSocket(
        posix::Reactor& reactor, const std::filesystem::path& socket,
        std::function<void(std::span<const std::byte>)> on_frame,
        std::function<void(bool is_connected)> on_change = [](bool) {});

    /// Queues a frame until flush(). Returns false if nobody is connected, or 16 MiB are waiting.
    bool write(std::span<const std::byte> frame);
    /// Also notices that QEMU has gone.
    void flush();

  private:
    void accept_client();
    void read_frames(posix::Connection& client) const;

    posix::Reactor& reactor_;
    std::function<void(std::span<const std::byte>)> on_frame_;
    std::function<void(bool)> on_change_;
    std::optional<posix::Connection> client_;
    posix::Reactor::Watch listener_;
};

} // namespace weft::device
