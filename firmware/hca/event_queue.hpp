// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An event queue: how the HCA tells the driver of completions and of everything unexpected.
#pragma once

#include "hca/ring.hpp"
#include "link/scheduler.hpp"

#include <deque>
#include <set>

namespace weft::hca {

class EventQueue {
  public:
    EventQueue(link::Scheduler& scheduler, Ring ring, std::function<void()> interrupt)
        : scheduler_(scheduler), ring_(ring), interrupt_(std::move(interrupt)) {}

    void raise(weft_event_type type, uint32_t object);

  private:
    using Event = std::pair<weft_event_type, uint32_t>;

    bool write(Event event);
    void drain_backlog();
    void interrupt_if_armed();

    link::Scheduler& scheduler_;
    Ring ring_;
    std::function<void()> interrupt_;
    uint32_t produced_ = 0;
    /// Events wait here while the ring is full. Duplicates are dropped, which bounds the backlog.
    std::deque<Event> backlog_;
    std::set<Event> in_backlog_;
    link::Timer retry_{[this] { drain_backlog(); }};
    link::Task notifier_{[this] { interrupt_if_armed(); }};
};

} // namespace weft::hca
