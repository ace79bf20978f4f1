// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A client's Unix socket, buffered both ways so that no client can make the fabric wait.
#pragma once

#include "base/reactor.hpp"

#include <vector>

namespace weft::posix {

class Connection {
  public:
    /// Whether a client's input is read while it leaves output unread.
    enum Duplex : uint8_t { half, full };

    /// `on_input` is called when input() has grown.
    Connection(Reactor& reactor, Fd socket, std::function<void()> on_input, Duplex duplex = half);

    /// The owner should destroy a connection that has closed.
    [[nodiscard]] bool is_closed() const { return closed_; }
    void close() { closed_ = true; }
    /// Makes each read 16 times as large, for a client that sends a lot.
    void read_more_at_once() { read_size_ *= 16; }

    [[nodiscard]] std::span<const std::byte> input() const {
        return std::span{input_}.subspan(consumed_, filled_ - consumed_);
    }
    /// Drops the start of input(), and returns the descriptors that were sent with those bytes.
    std::vector<Fd> consume(size_t size);

    /// Queues bytes until flush(). `fd`, if given, must stay open until the bytes have been sent.
    void write(std::span<const std::byte> bytes, int fd = -1);
    [[nodiscard]] size_t backlog() const { return output_.size() - sent_; }
    [[nodiscard]] bool has_output() const { return backlog() != 0; }
    void flush();
    /// The peer's writes fail from now on. What it has written already is still read.
    void refuse_more();

  private:
    void serve();
    void read();

    std::function<void()> on_input_;
    std::vector<std::byte> input_;
    size_t consumed_ = 0;
    size_t read_size_ = 16384;
    size_t filled_ = 0;
    std::vector<Fd> fds_;
    size_t fds_position_ = 0; ///< offset in input_ of a byte of the message that carried fds_
    std::vector<std::byte> output_;
    size_t sent_ = 0;                                ///< bytes of output_ already sent
    std::vector<std::pair<size_t, int>> output_fds_; ///< each with its position in output_
    Duplex duplex_;
    bool closed_ = false;
    Reactor::Watch watch_;
};

} // namespace weft::posix
