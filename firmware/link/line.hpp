// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The timing of one direction of a cable. On a line that is not timed, packets arrive as soon as
// they are sent.
#pragma once

#include "link/time.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace weft::link {

class Line {
  public:
    /// With 0 bits a second, packets take no time. If `is_cut_through`, a packet is delivered
    /// when its head arrives, and otherwise when its tail does.
    /// It is busy until `ready`.
    void set_timing(uint64_t bits_per_second, Time delay, bool is_cut_through, Time ready) {
        is_cut_through_ = is_cut_through && bits_per_second != 0;
        bits_per_second_ = bits_per_second;
        delay_ = bits_per_second != 0 ? delay : Time{};
        free_at_ = ready;
        remainder_ = 0;
        is_backlogged_ = false;
    }

    /// A line that is no longer paced stays timed until its last packet has arrived.
    [[nodiscard]] bool is_timed(Time now) const {
        return bits_per_second_ != 0 || last_arrival_ >= now;
    }

    [[nodiscard]] bool is_busy(Time now) const { return free_at_ > now; }
    [[nodiscard]] Time free_at() const { return free_at_; }
    /// Notes that packets wait for the line. Returns false if that is known already.
    bool await() {
        is_backlogged_ = true;
        return std::exchange(awaited_until_, free_at_) != free_at_;
    }
    [[nodiscard]] bool is_awaited(Time now) const {
        return is_busy(now) && awaited_until_ == free_at_;
    }
    /// Nothing is waiting for the line.
    void idle() { is_backlogged_ = false; }

    /// Returns when a packet of that size arrives, which is never before the last one.
    Time carry(uint64_t bytes, Time now) {
        if (bits_per_second_ != 0) {
            occupy(bytes, now);
        }
        const Time arrival = (is_cut_through_ ? now : free_at_) + delay_;
        return last_arrival_ = std::max({arrival, last_arrival_, now + Time{1}});
    }

    /// The link has gone down.
    void cut() { last_arrival_ = {}; }

  private:
    /// A live fabric wakes late, so a backlogged line makes up for lost time, but by at most 64
    /// KiB: a VL's whole buffer would empty the VLs that share the line.
    void occupy(uint64_t bytes, Time now) {
        constexpr uint64_t longest_catch_up = 64 << 10;
        constexpr uint64_t scale = 8 * std::nano::den;
        if (free_at_ < now) {
            const Time slack{is_backlogged_ ? longest_catch_up * scale / bits_per_second_ : 0};
            free_at_ = std::max(free_at_, now - slack);
        }
        remainder_ += bytes * scale;
        free_at_ += Time{remainder_ / bits_per_second_};
        remainder_ %= bits_per_second_;
    }

    uint64_t bits_per_second_ = 0;
    uint64_t remainder_ = 0; ///< free_at_'s fraction of a nanosecond, times bits_per_second_
    Time delay_{};
    Time free_at_{};
    Time awaited_until_{};
    Time last_arrival_{};
    bool is_backlogged_ = false;
    bool is_cut_through_ = false;
};

} // namespace weft::link
