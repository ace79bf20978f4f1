// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Whether the fabric should poll doorbells or sleep until a guest wakes it.
//
// Polling answers a doorbell in a fraction of a microsecond, against tens for a wake-up. But it
// needs a core of its own. A poller that shares one holds up the very guest that it is waiting for,
// and once it is preempted, doorbells wait milliseconds for it. So it polls only while work has
// come recently and the host has a core to spare.
#pragma once

#include <algorithm>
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
            return false;
        }
        if (now >= next_count_) {
            const bool has_core = runnable_() + blocked <= cores_;
            crowded_counts_ = has_core ? 0 : std::min(crowded_counts_ + 1, counts_to_stop);
            next_count_ = now + (has_core ? counting_interval : recounting_interval);
        }
        return crowded_counts_ < counts_to_stop;
    }

  private:
    /// Several times the cost of a wake-up. With less, each brief pause would cost a wake-up.
    static constexpr Time timeout = std::chrono::microseconds{200};
    /// Counting runnable threads takes a system call, during which no doorbell is answered.
    static constexpr Time counting_interval = std::chrono::microseconds{500};
    /// A kernel thread that runs for a moment is no reason to stop: each doorbell until the next
    /// count would be a trap. So the host must be crowded several times running.
    static constexpr Time recounting_interval = std::chrono::microseconds{100};
    static constexpr unsigned counts_to_stop = 4;

    unsigned cores_;
    std::function<unsigned()> runnable_;
    Time polls_until_{};
    Time next_count_{};
    unsigned crowded_counts_ = counts_to_stop;
};

} // namespace weft::daemon
