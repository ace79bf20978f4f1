// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Timers, in the order of their times. A simulated fabric starts two for each packet on each cable,
// all within microseconds, so those go on a wheel with a slot for each nanosecond. The rest go in a
// tree.
#pragma once

#include "link/list.hpp"
#include "link/time.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/intrusive/set.hpp>
#include <functional>
#include <optional>
#include <vector>

namespace weft::link {

class Timer : public ListHook {
  public:
    explicit Timer(std::function<void()> work) : work_(std::move(work)) {}
    /// Not copyable: the copy's callback would still refer to the original's owner.
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;

    [[nodiscard]] bool is_running() const { return deadline_ != never; }
    /// As cheap as starting: the timer stays queued and is skipped when its turn comes.
    void stop() { deadline_ = never; }
    friend bool operator<(const Timer& a, const Timer& b) { return a.queued_for_ < b.queued_for_; }

  private:
    friend class TimerWheel;
    using TreeHook = boost::intrusive::set_member_hook<AutoUnlink>;
    static constexpr Time never = Time::max();

    Time deadline_ = never;
    Time queued_for_ = never; ///< at most deadline_: restarting a timer does not requeue it
    std::function<void()> work_;
    TreeHook in_tree_;
};

class TimerWheel {
  public:
    void start(Timer& timer, Time deadline) {
        timer.deadline_ = deadline;
        if (deadline < timer.queued_for_) {
            requeue(timer);
        }
    }

    /// Fires the timers that are due by `now`, earliest first.
    void fire(Time now);
    /// The earliest time at which a timer may be due; Time::max() if none is running.
    [[nodiscard]] Time next();

  private:
    static constexpr unsigned slots = 64 * 64;

    void requeue(Timer& timer);
    [[nodiscard]] Timer* first();
    [[nodiscard]] Timer* first_on_wheel();

    Time start_{};                          ///< the wheel covers 4096 ns from this time
    uint64_t used_words_ = 0;               ///< a bit for each word of used_slots_
    std::array<uint64_t, 64> used_slots_{}; ///< a bit for each slot that may have timers
    boost::intrusive::multiset<
        Timer, boost::intrusive::member_hook<Timer, Timer::TreeHook, &Timer::in_tree_>,
        boost::intrusive::constant_time_size<false>>
        tree_;
    std::vector<List<Timer>> wheel_{slots};
};

} // namespace weft::link
