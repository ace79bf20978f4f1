// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Buffers the messages for each of the other ranks, as a stream that must arrive whole and in
// order. All ranks are the same build, so values are sent in their in-memory layout.
#pragma once

#include "link/scheduler.hpp"

#include <map>

namespace weft::fabric {

class Outbox {
  public:
    explicit Outbox(link::Scheduler& scheduler) : scheduler_(scheduler) {}

    /// Appends `size` bytes to the rank's stream, and returns them for the caller to fill in.
    std::span<std::byte> extend(uint32_t rank, size_t size);
    /// From now on, `carrier` gets each rank's pending bytes at the end of each scheduler turn.
    void connect(std::function<void(uint32_t rank, std::span<const std::byte>)> carrier);

  private:
    void send_all();

    link::Scheduler& scheduler_;
    std::function<void(uint32_t, std::span<const std::byte>)> carrier_;
    std::map<uint32_t, std::vector<std::byte>> waiting_;
    link::Task sender_{[this] { send_all(); }};
};

} // namespace weft::fabric
