// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Threads that do a job's parts side by side, many thousand times a second.
//
// A thread spins for a moment after each part, and then sleeps. The caller does any part that its
// thread has not begun, so a host that has no core to spare costs little more than having no team.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <thread>

namespace weft {

class Team {
  public:
    /// Part 0 is always the caller's.
    Team(unsigned parts, std::function<void(unsigned part)> job);
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    /// Returns when every part has been done once. Throws what one of them has thrown.
    void run();

  private:
    enum State : uint32_t { done, offered, taken, dismissed };

    struct alignas(128) Member {
        std::atomic<State> state = done;
        std::exception_ptr failure;
        std::jthread thread;
    };

    void serve(Member& member, unsigned part);
    void take(Member& member, unsigned part);

    std::function<void(unsigned)> job_;
    std::deque<Member> members_;
};

} // namespace weft
