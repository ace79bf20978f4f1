// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/nic_socket.hpp"

#include <boost/endian/arithmetic.hpp>
#include <cstring>
#include <sys/socket.h>

namespace weft::device {

NicSocket::NicSocket(posix::Reactor& reactor, fabric::PlainNic& nic,
                     const std::filesystem::path& socket)
    : reactor_(reactor), nic_(nic),
      listener_(reactor, posix::listen_at(socket), [this] { accept_client(); }) {
    nic.plug_into({});
}

void NicSocket::accept_client() {
    posix::Fd socket{accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (socket && (!client_ || client_->is_closed())) {
        posix::Connection& client = client_.emplace(
            reactor_, std::move(socket), [this] { read_frames(client_.value()); },
            posix::Connection::full);
        client.read_more_at_once();
        nic_.plug_into(std::bind_front(&NicSocket::write_frame, this, std::ref(client)));
    }
}

void NicSocket::read_frames(posix::Connection& client) {
    constexpr uint32_t longest = 1 << 17; // QEMU sends none that is longer
    for (boost::endian::big_uint32_t length; client.input().size() >= sizeof length;) {
        std::memcpy(&length, client.input().data(), sizeof length);
        if (length > longest) {
            client.close();
        }
        if (client.is_closed() || client.input().size() - sizeof length < length) {
            return;
        }
        nic_.send(client.input().subspan(sizeof length, length));
        client.consume(sizeof length + length);
    }
}

bool NicSocket::write_frame(posix::Connection& client, std::span<const std::byte> frame) {
    constexpr size_t longest_backlog = 16 << 20;
    if (client.backlog() > longest_backlog) {
        return false;
    }
    const boost::endian::big_uint32_t length{static_cast<uint32_t>(frame.size())};
    client.write(as_bytes(std::span{&length, 1}));
    client.write(frame);
    nic_.scheduler().at_end_of_turn(flusher_);
    return true;
}

void NicSocket::flush() {
    if (client_) {
        client_->flush();
        if (client_->is_closed()) {
            nic_.plug_into({});
            client_.reset();
        }
    }
}

} // namespace weft::device
