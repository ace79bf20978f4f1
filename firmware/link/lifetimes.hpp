// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How long a packet may wait in a switch. Credits make a fabric lossless, so a receiver that never
// drains, or a cycle of VLs that wait for each other, would block it for ever. These limits are
// the one way out: the switch discards, and RC sends again.
#pragma once

#include "link/counters.hpp"
#include "link/vls.hpp"

namespace weft::link {

/// Both times are codes for wire::timeout_of().
struct Lifetimes {
    static constexpr uint8_t endless = 20; ///< and so is any higher code

    uint8_t in_switch = endless;
    uint8_t at_head = endless; ///< at the head of a VL's queue
    /// After this many in a row have died at the head, the VL is stalled: for eight times
    /// `at_head`, it discards all that it is given.
    uint8_t stall_count = 0;

    [[nodiscard]] bool are_endless() const { return in_switch >= endless && at_head >= endless; }
    friend bool operator==(Lifetimes, Lifetimes) = default;
};

/// Enforces them on one port, while packets are waiting there.
class Reaper {
  public:
    /// `transmitter` is run after discards, since a shorter packet may now be at the head.
    Reaper(Scheduler& scheduler, Port& port, Vls& vls, Task& transmitter)
        : scheduler_(scheduler), port_(port), vls_(vls), transmitter_(transmitter) {}

    /// Cheap if it is watching already.
    void watch() {
        if (!timer_.is_running()) {
            reap();
        }
    }
    /// Discards what is due, and sets a timer for the rest.
    void reap();
    [[nodiscard]] bool is_stalled(unsigned vl) const {
        return scheduler_.running_time() < states_[vl].stalled_until;
    }

  private:
    struct State {
        Time last_death = Time::min(); ///< at the head
        unsigned deaths_in_a_row = 0;
        Time stalled_until = Time::min();
        Time reprieved_at = Time::min(); ///< in slow motion, lifetimes start afresh from then
    };

    Time reap_vl(unsigned vl);
    [[nodiscard]] bool is_only_slow(unsigned vl) const;
    void discard(unsigned vl, Counter cause);

    Scheduler& scheduler_;
    Port& port_;
    Vls& vls_;
    Task& transmitter_;
    std::array<State, data_vls> states_;
    Timer timer_{[this] { reap(); }};
};

} // namespace weft::link
