// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/connection.hpp"

#include <sys/socket.h>

namespace weft::posix {

Connection::Connection(Reactor& reactor, Fd socket, std::function<void()> on_input, Duplex duplex)
    : on_input_(std::move(on_input)), duplex_(duplex),
      watch_(reactor, std::move(socket), [this] { serve(); }) {}

void Connection::serve() {
    const bool was_behind = has_output();
    if (was_behind) {
        flush();
    }
    if (!was_behind || duplex_ == full) {
        read();
    }
}

void Connection::read() {
    std::copy(input_.begin() + static_cast<ptrdiff_t>(consumed_),
              input_.begin() + static_cast<ptrdiff_t>(filled_), input_.begin());
    filled_ -= consumed_;
    fds_position_ -= fds_.empty() ? 0 : consumed_;
    consumed_ = 0;
    input_.resize(std::max(input_.size(), filled_ + read_size_));

    std::vector<Fd> fds;
    const ssize_t size = receive_with_fds(watch_.fd(), {&input_[filled_], read_size_}, fds);
    if (size <= 0) {
        closed_ |= size == 0 || errno != EAGAIN;
        return;
    }
    filled_ += size;
    // The kernel ends a read after the bytes that carry descriptors, so they go with the last byte.
    if (!fds.empty()) {
        fds_ = std::move(fds);
        fds_position_ = filled_ - 1;
    }
    on_input_();
}

std::vector<Fd> Connection::consume(size_t size) {
    consumed_ += size;
    return fds_position_ < consumed_ ? std::exchange(fds_, {}) : std::vector<Fd>{};
}

void Connection::write(std::span<const std::byte> bytes, int fd) {
    if (fd >= 0) {
        output_fds_.emplace_back(output_.size(), fd);
    }
    output_.insert(output_.end(), bytes.begin(), bytes.end());
}

void Connection::refuse_more() { shutdown(watch_.fd(), SHUT_RD); }

void Connection::flush() {
    while (has_output() && !closed_) {
        // A descriptor goes with the first byte of its message, and no earlier one.
        const bool with_fd = !output_fds_.empty() && output_fds_.front().first == sent_;
        const size_t next = with_fd ? 1 : 0;
        const size_t end = next < output_fds_.size() ? output_fds_[next].first : output_.size();
        const ssize_t sent = send_with_fd(watch_.fd(), std::span{output_}.first(end).subspan(sent_),
                                          with_fd ? output_fds_.front().second : -1, MSG_DONTWAIT);
        if (sent < 0) {
            closed_ = errno != EAGAIN;
            break;
        }
        sent_ += sent;
        output_fds_.erase(output_fds_.begin(), output_fds_.begin() + static_cast<ptrdiff_t>(next));
    }
    if (sent_ >= backlog()) { // compacting only now moves each byte at most once
        output_.erase(output_.begin(), output_.begin() + static_cast<ptrdiff_t>(sent_));
        for (auto& [position, fd] : output_fds_) {
            position -= sent_;
        }
        sent_ = 0;
    }
    const uint32_t while_behind = duplex_ == full ? EPOLLIN | EPOLLOUT : EPOLLOUT;
    watch_.wait_for(has_output() ? while_behind : EPOLLIN);
}

} // namespace weft::posix
