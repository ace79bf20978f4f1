// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/event_queue.hpp"

namespace weft::hca {

void EventQueue::raise(weft_event_type type, uint32_t object) {
    const Event event{type, object};
    if ((!backlog_.empty() || !write(event)) && in_backlog_.insert(event).second) {
        backlog_.push_back(event);
        drain_backlog();
    }
}

bool EventQueue::write(Event event) {
    weft_queue_record* record = ring_.record();
    if (record == nullptr || produced_ - load_acquire(record->consumed) >= ring_.depth() ||
        !ring_.publish(produced_, weft_eqe{.type = static_cast<uint8_t>(event.first),
                                           .object = event.second})) {
        return false;
    }
    ++produced_;
    scheduler_.at_end_of_turn(notifier_);
    return true;
}

void EventQueue::drain_backlog() {
    while (!backlog_.empty() && write(backlog_.front())) {
        in_backlog_.erase(backlog_.front());
        backlog_.pop_front();
    }
    if (!backlog_.empty() && !retry_.is_running()) {
        scheduler_.start(retry_, std::chrono::milliseconds{1});
    }
}

/// The driver arms the queue and polls it again, so either it sees the event or we see `armed`.
void EventQueue::interrupt_if_armed() {
    full_fence();
    weft_queue_record* record = ring_.record();
    if (record != nullptr && load_acquire(record->armed) != 0) {
        store_release(record->armed, 0);
        interrupt_();
    }
}

} // namespace weft::hca
