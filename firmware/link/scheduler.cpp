// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/scheduler.hpp"

namespace weft::link {
namespace {

/// At most a megabyte of copying, so that a busy fabric still answers its hosts promptly.
constexpr unsigned packets_per_turn = 256;

/// Ends a turn even when a forwarding loop keeps packets circling.
constexpr unsigned tasks_per_turn = 4096;

/// No turn takes this long unless the host has stopped running us.
constexpr Time longest_turn = std::chrono::milliseconds{1};

} // namespace

std::optional<Time> Scheduler::run_turn(Time now) {
    advance_clock(now);
    allowance_ = packets_per_turn;
    ready_.splice(ready_.end(), next_turn_);
    run_all(ready_);
    // Only now, so that an acknowledgement that could be delivered beats its timeout.
    fire_timers();
    packets_.settle_all();
    run_all(closing_);

    backlog_ = has_work();
    if (backlog_) {
        return now;
    }
    while (!timers_.empty() && !timers_.begin()->is_running()) {
        timers_.begin()->unlink();
    }
    if (timers_.empty()) {
        return std::nullopt;
    }
    return timers_.begin()->queued_for_ + stalled_;
}

void Scheduler::run_all(List<Task>& tasks) {
    for (unsigned count = 0; count < tasks_per_turn && !tasks.empty(); ++count) {
        const Task& task = tasks.front();
        tasks.pop_front();
        task();
    }
}

/// Time that passes while deliverable work waits for the host's CPU is not the fabric's fault, so
/// timers do not see it. Otherwise a stalled host would look like a lossy link.
void Scheduler::advance_clock(Time now) {
    if (backlog_ && now - now_ > longest_turn) {
        stalled_ += now - now_ - longest_turn;
    }
    now_ = now;
}

void Scheduler::requeue(Timer& timer) {
    timer.unlink();
    if (timer.is_running()) {
        timer.queued_for_ = timer.deadline_;
        timers_.insert(timer);
    }
}

void Scheduler::fire_timers() {
    while (!timers_.empty() && timers_.begin()->queued_for_ <= timer_now()) {
        Timer& timer = *timers_.begin();
        const bool due = timer.deadline_ <= timer_now();
        if (due) {
            timer.stop();
        }
        requeue(timer);
        if (due) {
            timer.work_();
        }
    }
}

} // namespace weft::link
