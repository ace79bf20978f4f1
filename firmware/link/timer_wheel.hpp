// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Timers, in the order of their deadlines, and then of their starts. Those that pace packets are
// due within microseconds, and go on a wheel. The rest go in a tree.
#pragma once

#include "link/list.hpp"
#include "link/wheel.hpp"

#include <algorithm>
#include <boost/intrusive/set.hpp>
#include <functional>
#include <vector>

namespace weft::link {

class Timer : public ListHook {
  public:
    explicit Timer(std::function<void()> work) : work_(std::move(work)) {}
    /// Not copyable: the copy's callback would still refer to the original's owner.
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;

    [[nodiscard]] bool is_running() const { return due_.time != never; }
    /// As cheap as starting: the timer stays queued and is skipped when its turn comes.
    void stop() { due_.time = never; }
    friend bool operator<(const Timer& a, const Timer& b) { return a.queued_for_ < b.queued_for_; }

  private:
    friend class TimerWheel;
    using TreeHook = boost::intrusive::set_member_hook<AutoUnlink>;
    static constexpr Time never = Time::max();

    struct Due {
        Time time = never;
        uint64_t order = 0;

        friend auto operator<=>(const Due&, const Due&) = default;
    };

    Due due_;
    Due queued_for_; ///< at most due_: restarting a timer does not requeue it
    std::function<void()> work_;
    TreeHook in_tree_;
};

class TimerWheel {
  public:
    void start(Timer& timer, Time deadline) {
        timer.due_ = {deadline, ++starts_};
        if (deadline < timer.queued_for_.time) {
            requeue(timer);
        }
    }

    /// Fires the timers that are due by `now`, earliest first.
    void fire(Time now) {
        if (now >= earliest_) {
            fire_due(now);
        }
        wheel_.start = std::max(wheel_.start, now);
    }
    /// The earliest time at which a timer may be due; Time::max() if none is running.
    [[nodiscard]] Time next();
    /// No timer is due before this.
    [[nodiscard]] Time earliest() const { return earliest_; }

  private:
    void fire_due(Time now);
    void requeue(Timer& timer);
    [[nodiscard]] Timer* first();
    [[nodiscard]] Timer* first_on_wheel();

    Wheel wheel_;
    Time earliest_ = Time::max();
    uint64_t starts_ = 0;
    boost::intrusive::multiset<
        Timer, boost::intrusive::member_hook<Timer, Timer::TreeHook, &Timer::in_tree_>,
        boost::intrusive::constant_time_size<false>>
        tree_;
    std::vector<List<Timer>> slots_{Wheel::slots};
};

} // namespace weft::link
