// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What is to be said to each of the other ranks. It is a stream of messages, which must arrive
// whole and in order. All ranks are the same build, so values go as they lie in memory.
#pragma once

#include "link/scheduler.hpp"

#include <map>

namespace weft::fabric {

class Outbox {
  public:
    explicit Outbox(link::Scheduler& scheduler) : scheduler_(scheduler) {}

    /// Room for that many more bytes.
    std::span<std::byte> extend(uint32_t rank, size_t size);
    /// From now on it gets what there is for each rank, at the end of each turn.
    void connect(std::function<void(uint32_t rank, std::span<const std::byte>)> carrier);

  private:
    void send_all();

    link::Scheduler& scheduler_;
    std::function<void(uint32_t, std::span<const std::byte>)> carrier_;
    std::map<uint32_t, std::vector<std::byte>> waiting_;
    link::Task sender_{[this] { send_all(); }};
};

} // namespace weft::fabric
