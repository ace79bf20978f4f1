// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/connection.hpp"

#include <cstring>
#include <sys/socket.h>

namespace weft::device {
namespace {

constexpr size_t read_size = 16384;
constexpr size_t max_fds = 16;

struct alignas(cmsghdr) ControlBuffer {
    std::array<char, CMSG_SPACE(max_fds * sizeof(int))> bytes{};
};

ssize_t send_some(int socket, std::span<std::byte> bytes, int fd) {
    iovec part{bytes.data(), bytes.size()};
    ControlBuffer control;
    msghdr message{.msg_iov = &part, .msg_iovlen = 1};
    if (fd >= 0) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(sizeof fd);
        const cmsghdr header{
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        std::memcpy(control.bytes.data(), &header, sizeof header);
        std::memcpy(&control.bytes[CMSG_LEN(0)], &fd, sizeof fd);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

} // namespace

Connection::Connection(posix::Reactor& reactor, posix::Fd socket, std::function<void()> on_input)
    : on_input_(std::move(on_input)),
      watch_(reactor, std::move(socket), [this] { has_output() ? flush() : read(); }) {}

void Connection::read() {
    std::copy(input_.begin() + static_cast<ptrdiff_t>(consumed_),
              input_.begin() + static_cast<ptrdiff_t>(filled_), input_.begin());
    filled_ -= consumed_;
    fds_position_ -= fds_.empty() ? 0 : consumed_;
    consumed_ = 0;
    input_.resize(std::max(input_.size(), filled_ + read_size));

    iovec part{&input_[filled_], read_size};
    ControlBuffer control;
    msghdr message{.msg_iov = &part,
                   .msg_iovlen = 1,
                   .msg_control = &control,
                   .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(watch_.fd(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size <= 0) {
        closed_ |= size == 0 || errno != EAGAIN;
        return;
    }
    filled_ += size;
    // The kernel ends a read after the bytes that carry descriptors, so they go with the last byte.
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message);
        header != nullptr && header->cmsg_type == SCM_RIGHTS) {
        fds_.clear();
        fds_position_ = filled_ - 1;
        for (size_t at = CMSG_LEN(0); at < header->cmsg_len; at += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, &control.bytes[at], sizeof fd);
            fds_.emplace_back(fd);
        }
    }
    on_input_();
}

std::vector<posix::Fd> Connection::consume(size_t size) {
    consumed_ += size;
    return fds_position_ < consumed_ ? std::exchange(fds_, {}) : std::vector<posix::Fd>{};
}

void Connection::write(std::span<const std::byte> bytes, int fd) {
    if (fd >= 0) {
        output_fds_.emplace_back(output_.size(), fd);
    }
    output_.insert(output_.end(), bytes.begin(), bytes.end());
}

void Connection::flush() {
    while (has_output() && !closed_) {
        // A descriptor goes with the first byte of its message, and no earlier one.
        const bool with_fd = !output_fds_.empty() && output_fds_.front().first == 0;
        const size_t next = with_fd ? 1 : 0;
        const size_t size = next < output_fds_.size() ? output_fds_[next].first : output_.size();
        const ssize_t sent = send_some(watch_.fd(), std::span{output_}.first(size),
                                       with_fd ? output_fds_.front().second : -1);
        if (sent < 0) {
            closed_ = errno != EAGAIN;
            break;
        }
        output_.erase(output_.begin(), output_.begin() + sent);
        output_fds_.erase(output_fds_.begin(), output_fds_.begin() + static_cast<ptrdiff_t>(next));
        for (auto& [position, fd] : output_fds_) {
            position -= sent;
        }
    }
    watch_.wait_for(has_output() ? EPOLLOUT : EPOLLIN);
}

} // namespace weft::device
