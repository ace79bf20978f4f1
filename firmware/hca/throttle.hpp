// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A sender's part in congestion control. A flow that has been told of congestion waits after each
// packet. For how long is up to the kind of throttle: InfiniBand has a table, and RoCE has DCQCN.
#pragma once

#include "hca/sender.hpp"
#include "management/node.hpp"

namespace weft::hca {

class Egress;

class Throttle {
  public:
    Throttle(Egress& egress, unsigned sl);
    virtual ~Throttle() = default;

    /// Whether it is for that port and SL.
    [[nodiscard]] bool is_for(const Egress& egress, unsigned sl) const {
        return &egress == &egress_ && sl == sl_;
    }

    /// Whether the flow is currently limited to less than its link's rate.
    [[nodiscard]] virtual bool is_slowing() = 0;
    /// Handles a BECN or a CNP. Returns whether to add an entry to the port's congestion log.
    virtual bool slow_down() = 0;

    /// If it is too soon for the next packet, holds the sender until then and returns true.
    bool holds(Sender& sender);
    void note_sent(const link::Packet& packet);
    /// Lets go of the senders that it holds.
    void release();

  protected:
    /// Picoseconds from this packet's start to the next one's, given its time on the wire.
    [[nodiscard]] virtual uint64_t spacing(uint64_t picoseconds, uint32_t bytes) = 0;

    [[nodiscard]] link::Time now() const { return scheduler_.running_time(); }
    [[nodiscard]] unsigned sl() const { return sl_; }

  private:
    Egress& egress_;
    link::Scheduler& scheduler_;
    unsigned sl_;
    link::Time ready_at_{};
    link::List<Sender> held_;
    link::Timer timer_{[this] { release(); }};
};

} // namespace weft::hca
