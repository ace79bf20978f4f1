// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/frame_socket.hpp"

#include <boost/endian/arithmetic.hpp>
#include <cstring>
#include <sys/socket.h>

namespace weft::device {

FrameSocket::FrameSocket(posix::Reactor& reactor, const std::filesystem::path& socket,
                         std::function<void(std::span<const std::byte>)> on_frame,
                         std::function<void(bool)> on_change)
    : reactor_(reactor), on_frame_(std::move(on_frame)), on_change_(std::move(on_change)),
      listener_(reactor, posix::listen_at(socket), [this] { accept_client(); }) {}

void FrameSocket::accept_client() {
    posix::Fd socket{accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (socket && (!client_ || client_->is_closed())) {
        client_
            .emplace(
                reactor_, std::move(socket), [this] { read_frames(client_.value()); },
                posix::Connection::full)
            .read_more_at_once();
        on_change_(true);
    }
}

void FrameSocket::read_frames(posix::Connection& client) const {
    constexpr uint32_t longest = 1 << 17; // QEMU sends none that is longer
    for (boost::endian::big_uint32_t length; client.input().size() >= sizeof length;) {
        std::memcpy(&length, client.input().data(), sizeof length);
        if (length > longest) {
            client.close();
        }
        if (client.is_closed() || client.input().size() - sizeof length < length) {
            return;
        }
        on_frame_(client.input().subspan(sizeof length, length));
        client.consume(sizeof length + length);
    }
}

bool FrameSocket::write(std::span<const std::byte> frame) {
    constexpr size_t longest_backlog = 16 << 20;
    if (!client_ || client_->backlog() > longest_backlog) {
        return false;
    }
    const boost::endian::big_uint32_t length{static_cast<uint32_t>(frame.size())};
    client_->write(as_bytes(std::span{&length, 1}));
    client_->write(frame);
    return true;
}

void FrameSocket::flush() {
    if (client_) {
        client_->flush();
        if (client_->is_closed()) {
            client_.reset();
            on_change_(false);
        }
    }
}

} // namespace weft::device
