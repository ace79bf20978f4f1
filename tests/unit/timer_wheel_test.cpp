// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/timer_wheel.hpp"

#include <deque>
#include <gtest/gtest.h>
#include <random>

namespace weft::link {
namespace {

/// Against a plain list of deadlines, with delays on both sides of the wheel's length.
TEST(TimerWheel, EachTimerFiresOnceAtItsTime) {
    TimerWheel wheel;
    std::mt19937 random{1};
    const auto any_delay = [&] { return Time{random() % (1U << random() % 15)}; };
    Time now{};
    unsigned fired = 0;
    std::vector<Time> deadlines(200, Time::max());
    std::deque<Timer> timers;
    for (Time& deadline : deadlines) {
        timers.emplace_back([&] {
            EXPECT_LE(std::exchange(deadline, Time::max()), now);
            ++fired;
        });
    }
    for (unsigned step = 0; step < 100'000; ++step) {
        const size_t chosen = random() % timers.size();
        if (random() % 8 == 0) {
            timers[chosen].stop();
            deadlines[chosen] = Time::max();
        } else {
            wheel.start(timers[chosen], deadlines[chosen] = now + any_delay());
        }
        ASSERT_LE(wheel.next(), std::ranges::min(deadlines));
        now += step % 1000 == 0 ? 4 * any_delay() : any_delay() / 64;
        wheel.fire(now);
        ASSERT_GT(std::ranges::min(deadlines), now);
    }
    EXPECT_GT(fired, 10'000);
}

} // namespace
} // namespace weft::link
