// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/team.hpp"

#include <utility>

namespace weft {
namespace {

/// Spins for at most 200 µs. Returns whether the condition has come true.
bool spin_until(const auto& condition) {
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + std::chrono::microseconds{200}; Clock::now() < end;) {
        for (unsigned looks = 0; looks < 256; ++looks) {
            if (condition()) {
                return true;
            }
        }
    }
    return false;
}

} // namespace

Team::Team(unsigned parts, std::function<void(unsigned)> job)
    : job_(std::move(job)), members_(parts) {
    for (unsigned part = 1; part < parts; ++part) {
        members_[part].thread = std::jthread{&Team::serve, this, std::ref(members_[part]), part};
    }
}

Team::~Team() {
    for (Member& member : members_) {
        member.state = dismissed;
        member.state.notify_one();
    }
}

void Team::serve(Member& member, unsigned part) {
    for (State state = done; state != dismissed;) {
        const auto is_wanted = [&] {
            state = member.state.load(std::memory_order_acquire);
            return state == offered || state == dismissed;
        };
        if (spin_until(is_wanted)) {
            take(member, part);
        } else {
            member.state.wait(state);
        }
    }
}

/// Does the part, unless another thread has taken it.
void Team::take(Member& member, unsigned part) {
    if (State expected = offered; !member.state.compare_exchange_strong(expected, taken)) {
        return;
    }
    try {
        job_(part);
    } catch (...) {
        member.failure = std::current_exception();
    }
    member.state.store(done, std::memory_order_release);
}

void Team::run() {
    for (Member& member : members_) {
        member.state = offered;
        member.state.notify_one();
    }
    for (unsigned part = 0; part < members_.size(); ++part) {
        take(members_[part], part);
    }
    std::exception_ptr failure;
    for (Member& member : members_) {
        while (!spin_until([&] { return member.state.load(std::memory_order_acquire) == done; })) {
            std::this_thread::yield();
        }
        if (member.failure) {
            failure = std::exchange(member.failure, {});
        }
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace weft
