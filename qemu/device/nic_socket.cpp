// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/nic_socket.hpp"

namespace weft::device {

NicSocket::NicSocket(posix::Reactor& reactor, fabric::PlainNic& nic,
                     const std::filesystem::path& socket)
    : nic_(nic), socket_(reactor, socket, std::bind_front(&fabric::PlainNic::send, &nic),
                         std::bind_front(&NicSocket::set_connected, this)) {
    set_connected(false);
}

void NicSocket::set_connected(bool is_connected) {
    if (!is_connected) {
        nic_.plug_into({});
        return;
    }
    nic_.plug_into([this](std::span<const std::byte> frame) {
        nic_.scheduler().at_end_of_turn(flusher_);
        return socket_.write(frame);
    });
}

} // namespace weft::device
