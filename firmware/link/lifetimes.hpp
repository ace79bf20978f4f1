// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How long a packet may wait in a switch. Credits make a fabric lossless, so a receiver that never
// drains, or a cycle of VLs that wait for each other, would block the fabric for ever. These limits
// break the deadlock: the switch discards packets, and RC retransmits them.
#pragma once

#include "link/counters.hpp"
#include "link/vls.hpp"

namespace weft::link {

/// Both times are codes for wire::timeout_of().
struct Lifetimes {
    static constexpr uint8_t endless = 20; ///< this code and higher ones mean no limit

    uint8_t in_switch = endless;
    uint8_t at_head = endless; ///< at the head of a VL's queue
    /// VLStallCount: after this many head-of-queue discards in a row, the VL is stalled, and
    /// discards every packet for eight times `at_head`.
    uint8_t stall_count = 0;

    [[nodiscard]] bool are_endless() const { return in_switch >= endless && at_head >= endless; }
    friend bool operator==(Lifetimes, Lifetimes) = default;
};

/// Enforces the lifetimes on one port, while packets are queued there.
class Reaper {
  public:
    /// `transmitter` is run after discards, since a shorter packet may now be at the head.
    Reaper(Scheduler& scheduler, Port& port, Vls& vls, Task& transmitter)
        : scheduler_(scheduler), port_(port), vls_(vls), transmitter_(transmitter) {}

    /// Discards the packets that have expired, and sets a timer for the next expiry.
    void reap();
    [[nodiscard]] bool is_stalled(unsigned vl) const {
        return scheduler_.running_time() < states_[vl].stalled_until;
    }
    void end_stalls() { states_ = {}; }

  private:
    struct State {
        Time last_death = Time::min(); ///< the last head-of-queue timeout
        unsigned deaths_in_a_row = 0;
        Time stalled_until = Time::min();
        Time reprieved_at = Time::min(); ///< when slow motion last restarted the lifetimes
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
