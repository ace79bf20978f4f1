// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/lifetimes.hpp"

#include "link/port.hpp"
#include "wire/codes.hpp"

namespace weft::link {
namespace {

Time end_of_life(Time start, uint8_t code, int64_t times = 1) {
    return code >= Lifetimes::endless ? Time::max() : start + (times * wire::timeout_of(code));
}

} // namespace

void Reaper::reap() {
    Time next = Time::max();
    for (unsigned vl = 0; vl < data_vls; ++vl) {
        next = std::min(next, reap_vl(vl));
    }
    port_.is_reaped_ = next != Time::max();
    if (port_.is_reaped_) {
        scheduler_.start(timer_, next - scheduler_.running_time());
    }
}

/// Discards the VL's expired packets. Returns when the packet left at the head will expire.
Time Reaper::reap_vl(unsigned vl) {
    const Time now = scheduler_.running_time();
    const Lifetimes lifetimes = port_.lifetimes();
    State& state = states_[vl];
    while (vls_.queued(vl) != 0) {
        const Time in_switch =
            end_of_life(std::max(vls_.head(vl).stamp, state.reprieved_at), lifetimes.in_switch);
        const Time at_head =
            end_of_life(std::max(vls_.head_since(vl), state.reprieved_at), lifetimes.at_head);
        if (is_stalled(vl)) {
            discard(vl, &Counters::head_of_queue_discards);
        } else if (std::min(in_switch, at_head) <= now && is_only_slow(vl)) {
            state.reprieved_at = now;
        } else if (at_head <= now) {
            const bool none_left_between = vls_.last_sent(vl) < state.last_death;
            state.deaths_in_a_row = none_left_between ? state.deaths_in_a_row + 1 : 1;
            state.last_death = now;
            if (state.deaths_in_a_row == lifetimes.stall_count) {
                state.deaths_in_a_row = 0;
                port_.has_stalled_ = true;
                state.stalled_until = now + (8 * wire::timeout_of(lifetimes.at_head));
            }
            discard(vl, &Counters::head_of_queue_discards);
        } else if (in_switch <= now) {
            discard(vl, &Counters::lifetime_discards);
        } else {
            return std::min(in_switch, at_head);
        }
    }
    return Time::max();
}

/// Whether the packet at the head would still be alive if the slowed cables ran at full speed.
bool Reaper::is_only_slow(unsigned vl) const {
    SlowMotion& slow_motion = scheduler_.slow_motion();
    const auto factor = static_cast<int64_t>(slow_motion.factor);
    const Lifetimes lifetimes = port_.lifetimes();
    const Time queued_at = vls_.head(vl).stamp;
    const Time end = std::min(end_of_life(queued_at, lifetimes.in_switch, factor),
                              end_of_life(vls_.head_since(vl), lifetimes.at_head, factor));
    if (scheduler_.running_time() >= end) {
        return false;
    }
    const Time since = std::max(queued_at, states_[vl].reprieved_at);
    const Time max_age = wire::timeout_of(std::min(lifetimes.in_switch, lifetimes.at_head)) / 4;
    return vls_.last_sent(vl) > since ||
           !slow_motion.survey(scheduler_.running_time(), max_age, since) ||
           slow_motion.is_moving(port_, vl);
}

void Reaper::discard(unsigned vl, Counter cause) {
    vls_.discard_head(vl, scheduler_.running_time());
    port_.counters.discard(cause);
    scheduler_.soon(transmitter_);
}

} // namespace weft::link
