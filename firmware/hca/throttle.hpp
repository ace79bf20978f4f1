// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A sender's part in congestion control. A flow, which is a QP or else a whole service level, has
// an index in its port's control table. Each BECN raises it and a timer lowers it, and the entry
// there says how long to wait after each packet.
#pragma once

#include "management/node.hpp"

namespace weft::hca {

class Egress;

/// The requester or the responder of a QP.
class Sender : public link::ListHook {
  public:
    virtual ~Sender() = default;
    /// Sends packets for as long as there are any and Egress::admit() agrees.
    virtual void send() = 0;
};

class Throttle {
  public:
    Throttle(Egress& egress, unsigned level);

    /// Whether it is for that port and level.
    [[nodiscard]] bool is_for(const Egress& egress, unsigned level) const {
        return &egress == &egress_ && level == level_;
    }
    [[nodiscard]] unsigned index();
    /// For a BECN. Returns whether that has taken the index to its trigger.
    bool slow_down();

    /// If it is too soon for a packet, keeps the sender until it is time.
    bool holds(Sender& sender);
    void note_sent(const link::Packet& packet);
    /// Lets go of the senders that it holds.
    void release();

  private:
    Egress& egress_;
    link::Scheduler& scheduler_;
    const management::Congestion& settings_;
    unsigned level_;
    unsigned index_ = 0;
    link::Time last_tick_{};
    link::Time ready_at_{};
    link::List<Sender> held_;
    link::Timer timer_{[this] { release(); }};
};

} // namespace weft::hca
