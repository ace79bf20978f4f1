// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/scheduler.hpp"

#include <climits>

namespace weft::link {
namespace {

/// At most a megabyte of copying, so that a busy fabric still answers its hosts promptly. It is a
/// whole number of senders' bursts, or the last sender of each turn would get less than its share.
constexpr unsigned packets_per_turn = 8 * longest_train;

/// At least as many senders as one allowance serves, so thousands of waiting senders cost nothing.
constexpr unsigned senders_per_turn = 16;

/// Ends a turn even when a forwarding loop keeps packets circling.
constexpr unsigned tasks_per_turn = 4096;

/// No turn takes this long unless the host has stopped running us.
constexpr Time longest_turn = std::chrono::milliseconds{1};

} // namespace

std::optional<Time> Scheduler::run_turn(Time now) {
    advance_clock(now);
    granted_ = allowance_ = has_limits_ ? packets_per_turn : UINT_MAX;
    calendar_.fire();
    for (unsigned count = 0; count < senders_per_turn && !next_turn_.empty(); ++count) {
        ready_.splice(ready_.end(), next_turn_, next_turn_.begin());
    }
    run_all(ready_);
    // Timers fire after the tasks, so that an ACK that can be delivered beats its timeout.
    timers_.fire(running_time());
    run_all(ready_);
    packets_.settle_all();
    run_all(closing_);
    land_writes();

    return next_due() == Time::max() ? std::nullopt : std::optional{due_};
}

Time Scheduler::next_due() {
    if (has_work()) {
        return due_ = now_;
    }
    Time next = calendar_.next();
    next = timers_.earliest() < next ? std::min(next, timers_.next()) : next;
    return due_ = next == Time::max() ? next : std::max(now_, next + stalled_);
}

void Scheduler::lift_limits(Time now) {
    has_limits_ = false;
    stalled_ = {};
    advance_clock(now);
}

void Scheduler::run_all(List<Task>& tasks) const {
    for (unsigned count = 0; !tasks.empty() && (count < tasks_per_turn || !has_limits_); ++count) {
        const Task& task = tasks.front();
        tasks.pop_front();
        task();
    }
}

/// Time that passes while a turn is due and waits for the host's CPU is not the fabric's fault, so
/// timers do not see it. Otherwise a stalled host would look like a lossy link.
void Scheduler::advance_clock(Time now) {
    if (has_limits_ && now > due_ && now - due_ > longest_turn) {
        stalled_ += now - due_ - longest_turn;
        due_ = now - longest_turn;
    }
    now_ = now;
    calendar_.now = now - stalled_;
}

} // namespace weft::link
