// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Runs the firmware, in turns. The firmware owns no thread and no clock: the caller says what time
// it is, and learns when to come back.
//
// A turn delivers what is due from the cables that take time. It then lets senders inject a bounded
// number of packets, moves them until they have arrived or are stuck, and fires the timers that are
// due. Whatever is still in flight then gets its own copy of its payload, so no reference to a
// host's memory outlives a turn. That is why everything that takes memory away (deregistration,
// unmapping, reset) is safe between turns with no further care.
#pragma once

#include "link/slow_motion.hpp"
#include "link/taps.hpp"
#include "link/timer_wheel.hpp"

#include <optional>

namespace weft::link {

/// Work that can be asked for any number of times and then runs once.
class Task : public ListHook {
  public:
    explicit Task(std::function<void()> work) : work_(std::move(work)) {}
    /// Not copyable: the copy's callback would still refer to the original's owner.
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;

    void operator()() const { work_(); }

  private:
    std::function<void()> work_;
};

class Scheduler {
  public:
    /// Runs one turn. Returns when the next is due, which is `now` if work is left over.
    std::optional<Time> run_turn(Time now);

    /// When the next turn is due, even for what was begun since the last; Time::max() if none is.
    Time next_due();
    /// No timer fires before this running time.
    [[nodiscard]] Time next_timer() const { return timers_.earliest(); }
    /// For a scheduler that takes its turns with others: the time at which the first of them is
    /// due.
    void expect_turn_at(Time due) { due_ = due; }
    /// For virtual time, which starts at `now`. A turn then does all that is due, however much that
    /// is, so that what one node does never depends on how busy the others are.
    void lift_limits(Time now);

    /// For work that is done between turns, such as commands.
    void advance_clock(Time now);

    [[nodiscard]] Time now() const { return now_; }
    /// The clock that timers use: now(), minus the time for which the host has stalled the process.
    [[nodiscard]] Time running_time() const { return calendar_.now; }
    [[nodiscard]] PacketPool& packets() { return packets_; }
    [[nodiscard]] Calendar& calendar() { return calendar_; }

    /// As on PCIe, a write to a host's memory may be posted, and land later. `landing` then runs
    /// before any CQE is written, and by the end of the turn.
    void post_write(Task& landing) { posted_write_ = &landing; }
    void land_writes() {
        if (posted_write_ != nullptr) [[unlikely]] {
            (*std::exchange(posted_write_, nullptr))();
        }
    }
    /// They see the packets of all the ports that are probed; see Port::probe().
    [[nodiscard]] List<Monitor>& probes(Taps::Direction direction) { return probes_[direction]; }
    [[nodiscard]] SlowMotion& slow_motion() { return slow_motion_; }
    [[nodiscard]] bool has_work() const {
        return !ready_.empty() || !next_turn_.empty() || !closing_.empty();
    }

    void soon(Task& task) { add(ready_, task); }
    /// Defers a sender that found the packet allowance spent. Each turn resumes 16, in order.
    void next_turn(Task& task) { add(next_turn_, task); }
    /// Runs the task once packets have copied their payloads, so it may hand buffers back.
    void at_end_of_turn(Task& task) { add(closing_, task); }

    void start(Timer& timer, Time delay) { timers_.start(timer, running_time() + delay); }

    /// How many packets senders have made since the start of the last turn.
    [[nodiscard]] unsigned injected() const { return granted_ - allowance_; }
    [[nodiscard]] bool has_allowance() const { return allowance_ != 0; }
    /// Takes one packet's worth of this turn's allowance, if any is left.
    [[nodiscard]] bool may_inject() {
        if (allowance_ == 0) {
            return false;
        }
        --allowance_;
        return true;
    }

    /// Takes allowance for up to `wanted` packets. Returns how many were granted.
    [[nodiscard]] unsigned may_inject(unsigned wanted) {
        const unsigned granted = std::min(wanted, allowance_);
        allowance_ -= granted;
        return granted;
    }

  private:
    static void add(List<Task>& list, Task& task) {
        if (!task.is_linked()) {
            list.push_back(task);
        }
    }
    void run_all(List<Task>& tasks) const;

    PacketPool packets_;
    Task* posted_write_ = nullptr;
    List<Task> ready_;
    List<Task> next_turn_;
    List<Task> closing_;
    std::array<List<Monitor>, 2> probes_;
    Time now_{};
    Time stalled_{};         ///< hidden from timers; see advance_clock()
    Time due_ = Time::max(); ///< what the last turn returned
    unsigned granted_ = 0;
    unsigned allowance_ = 0; ///< what is left of that
    bool has_limits_ = true;
    Calendar calendar_;
    TimerWheel timers_;
    SlowMotion slow_motion_{calendar_};
};

} // namespace weft::link
