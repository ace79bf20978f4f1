// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/timer_wheel.hpp"

#include <bit>

namespace weft::link {

void TimerWheel::requeue(Timer& timer) {
    if (timer.is_linked()) {
        timer.unlink();
    } else if (timer.queued_for_ != Timer::never) {
        timer.in_tree_.unlink();
    }
    timer.queued_for_ = timer.deadline_;
    if (!timer.is_running()) {
        return;
    }
    if (timer.deadline_ < start_ || timer.deadline_ - start_ >= Time{slots}) {
        tree_.insert(timer);
        return;
    }
    const unsigned slot = timer.deadline_.count() % slots;
    wheel_[slot].push_back(timer);
    used_slots_[slot / 64] |= uint64_t{1} << slot % 64;
    used_words_ |= uint64_t{1} << slot / 64;
}

Timer* TimerWheel::first_on_wheel() {
    const unsigned from = start_.count() % slots;
    while (used_words_ != 0) {
        unsigned word = from / 64;
        uint64_t bits = used_slots_[word] >> from % 64 << from % 64;
        if (bits == 0) {
            const int after = static_cast<int>(word) + 1;
            word = (after + std::countr_zero(std::rotr(used_words_, after))) % 64;
            bits = used_slots_[word];
        }
        const unsigned bit = std::countr_zero(bits);
        if (List<Timer>& timers = wheel_[(word * 64) + bit]; !timers.empty()) {
            return &timers.front();
        }
        used_slots_[word] &= ~(uint64_t{1} << bit);
        if (used_slots_[word] == 0) {
            used_words_ &= ~(uint64_t{1} << word);
        }
    }
    return nullptr;
}

Timer* TimerWheel::first() {
    Timer* near = first_on_wheel();
    return tree_.empty() || (near != nullptr && *near < *tree_.begin()) ? near : &*tree_.begin();
}

[[gnu::flatten]] void TimerWheel::fire(Time now) {
    for (Timer* timer = first(); timer != nullptr && timer->queued_for_ <= now; timer = first()) {
        const bool due = timer->deadline_ <= now;
        if (due) {
            timer->stop();
        }
        requeue(*timer);
        if (due) {
            timer->work_();
        }
    }
    start_ = std::max(start_, now);
}

Time TimerWheel::next() {
    for (Timer* timer = first(); timer != nullptr; timer = first()) {
        if (timer->is_running()) {
            return timer->queued_for_;
        }
        requeue(*timer);
    }
    return Time::max();
}

} // namespace weft::link
