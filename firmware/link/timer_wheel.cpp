// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/timer_wheel.hpp"

namespace weft::link {

void TimerWheel::requeue(Timer& timer) {
    if (timer.is_linked()) {
        timer.unlink();
    } else if (timer.queued_for_.time != Timer::never) {
        timer.in_tree_.unlink();
    }
    timer.queued_for_ = timer.due_;
    if (!timer.is_running()) {
        return;
    }
    earliest_ = std::min(earliest_, timer.due_.time);
    if (!wheel_.reaches(timer.due_.time)) {
        tree_.insert(timer);
        return;
    }
    const unsigned slot = Wheel::slot_of(timer.due_.time);
    auto place = slots_[slot].end();
    while (place != slots_[slot].begin() && timer < *std::prev(place)) {
        --place;
    }
    slots_[slot].insert(place, timer);
    wheel_.use(slot);
}

Timer* TimerWheel::first_on_wheel() {
    for (Time time = wheel_.first(); time != Time::max(); time = wheel_.first()) {
        if (List<Timer>& timers = slots_[Wheel::slot_of(time)]; !timers.empty()) {
            return &timers.front();
        }
        wheel_.free(Wheel::slot_of(time));
    }
    return nullptr;
}

Timer* TimerWheel::first() {
    Timer* near = first_on_wheel();
    return tree_.empty() || (near != nullptr && *near < *tree_.begin()) ? near : &*tree_.begin();
}

[[gnu::flatten]] void TimerWheel::fire_due(Time now) {
    for (Timer* timer = first(); timer != nullptr && timer->queued_for_.time <= now;
         timer = first()) {
        const bool is_due = timer->due_ == timer->queued_for_;
        if (is_due) {
            timer->stop();
        }
        requeue(*timer);
        if (is_due) {
            timer->work_();
        }
    }
    (void)next();
}

Time TimerWheel::next() {
    for (Timer* timer = first(); timer != nullptr; timer = first()) {
        if (timer->is_running()) {
            return earliest_ = timer->queued_for_.time;
        }
        requeue(*timer);
    }
    return earliest_ = Time::max();
}

} // namespace weft::link
