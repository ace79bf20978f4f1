// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// RMPP, the reliable multi-packet protocol, which carries management messages of over 256 bytes.
// Each segment repeats the message's headers and carries the next piece of its data. The receiver
// acknowledges a window of segments at a time; on timeout the sender resends from the last ACK.
#pragma once

#include "wire/mad.hpp"

#include <optional>
#include <vector>

namespace weft::hosts {

/// Whether the management class supports RMPP; only a few do.
bool has_rmpp(wire::MadClass mad_class);
/// Whether this is a segment or an ACK.
bool is_rmpp(const wire::Mad& mad);

/// The first 256 bytes of a message, padded with zeros.
inline wire::Mad first_mad(std::span<const std::byte> message) {
    wire::Mad mad;
    std::ranges::copy(message.first(std::min(message.size(), wire::Mad::size)),
                      mad.bytes().begin());
    return mad;
}

class RmppSender {
  public:
    /// `message` is the headers once, then all the data. It must outlive this.
    explicit RmppSender(std::span<const std::byte> message);

    /// The next segment that the window allows, if any.
    std::optional<wire::Mad> next();
    /// Returns whether the ACK acknowledged more segments or opened the window further.
    bool acknowledge(const wire::Mad& ack);
    void go_back() { sent_ = acknowledged_; }
    [[nodiscard]] bool is_done() const { return acknowledged_ == count_; }

  private:
    wire::Mad headers_;
    std::span<const std::byte> data_;
    uint32_t count_;
    uint32_t sent_ = 0;
    uint32_t acknowledged_ = 0;
    uint32_t window_end_ = 1;
};

class RmppReceiver {
  public:
    /// Takes a segment, or ignores one that is out of order. Returns the ACK, if one is due.
    std::optional<wire::Mad> receive(const wire::Mad& segment);
    [[nodiscard]] bool is_done() const { return done_; }

    std::vector<std::byte> message; ///< the headers once, then all the data so far

  private:
    uint32_t received_ = 0;
    uint32_t window_end_ = 1;
    bool done_ = false;
};

} // namespace weft::hosts
