// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Whether the fabric should poll doorbells or sleep until a guest wakes it.
//
// Polling answers a doorbell in a fraction of a microsecond, against tens for a wake-up. But it
// needs a core of its own. A poller that shares one holds up the very guest that it is waiting for,
// and once it is preempted, doorbells wait milliseconds for it. So it polls only while work has
// come recently and the host has a core to spare.
#pragma once

#include <chrono>
#include <functional>

namespace weft::daemon {

class PollPolicy {
  public:
    using Time = std::chrono::nanoseconds;

    /// `runnable` counts the threads on the host that want a core, this one included.
    PollPolicy(unsigned cores, std::function<unsigned()> runnable)
        : cores_(cores), runnable_(std::move(runnable)) {}

    /// For the machine that this is running on.
    static PollPolicy for_this_host();

    void note_work(Time now) { polls_until_ = now + timeout; }

    /// `blocked` is the number of vCPUs waiting for our reply. Each will need a core once it has
    /// it.
    bool should_poll(Time now, unsigned blocked) {
        if (now >= polls_until_) {
            has_core_until_ = {};
            return false;
        }
        if (now >= next_count_) {
            const bool has_core = runnable_() + blocked <= cores_;
            has_core_until_ = has_core ? now + patience : has_core_until_;
            next_count_ = now + (now < has_core_until_ ? counting_interval : recounting_interval);
        }
        return now < has_core_until_;
    }

  private:
    /// Several times the cost of a wake-up, and more than a guest's timer interrupt takes.
    static constexpr Time timeout = std::chrono::microseconds{500};
    /// Counting runnable threads takes a system call, during which no doorbell is answered.
    static constexpr Time counting_interval = std::chrono::microseconds{500};
    /// When it does not poll, each doorbell takes several system calls anyway.
    static constexpr Time recounting_interval = std::chrono::microseconds{100};
    /// Linux may count a thread that has gone to sleep for the rest of a time slice. So once
    /// polling has begun, a crowd stops it only by lasting this long, or by holding up the work.
    static constexpr Time patience = std::chrono::milliseconds{4};

    unsigned cores_;
    std::function<unsigned()> runnable_;
    Time polls_until_{};
    Time next_count_{};
    Time has_core_until_{};
};

} // namespace weft::daemon
