// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adaptive routing lets packets overtake each other. A packet that arrives early waits here, and is
// executed in PSN order. So memory changes as it would have on one path, and a program may still
// poll the last byte of a message.
//
// A gap in the PSNs may also be a loss. It is treated as one when the window is full, or has not
// moved for 500 µs (longer in slow motion).
#pragma once

#include "link/scheduler.hpp"

#include <boost/circular_buffer.hpp>

namespace weft::hca {

class QueuePair;
struct Resources;

class EarlyPackets {
  public:
    /// `gave_up` is called after a timeout, once all the held packets have been dropped.
    EarlyPackets(Resources& resources, std::function<void()> gave_up);
    EarlyPackets(const EarlyPackets&) = delete;
    EarlyPackets& operator=(const EarlyPackets&) = delete;
    ~EarlyPackets() { clear(); }

    /// Holds a copy of the packet until PSN `turn` is next, creating `window` on first use. Calls
    /// `give_up` at once if there is no room, or if the packet was not routed adaptively.
    static void hold(std::unique_ptr<EarlyPackets>& window, QueuePair& qp,
                     const link::Packet& packet, Psn turn, const std::function<void()>& give_up);

    /// Call it after an in-order packet. `take` returns false for a packet that is still early.
    template <class Take> void release(Take take) {
        while (!held_.empty() && take(*held_.front().packet)) {
            drop_first();
        }
        note_progress();
    }

  private:
    struct Held {
        Psn turn;
        link::PacketPtr packet;
    };

    bool insert(const link::Packet& packet, Psn turn);
    void drop_first();
    void note_progress();
    void clear();

    Resources& resources_;
    boost::circular_buffer<Held> held_; ///< in PSN order
    link::Timer timer_;
};

} // namespace weft::hca
