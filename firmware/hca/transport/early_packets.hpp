// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adaptive routing lets packets overtake each other. One that comes before its turn waits here, and
// is executed in order. So memory changes as it would have on one path, and a program may still
// poll the last byte of a message.
//
// A gap may also be a loss. It is taken for one when the window is full, or has not moved for a
// while.
#pragma once

#include "link/scheduler.hpp"

#include <boost/circular_buffer.hpp>

namespace weft::hca {

class QueuePair;
struct Resources;

class EarlyPackets {
  public:
    /// `gave_up` is called when it has waited in vain, and let go of them all.
    EarlyPackets(Resources& resources, std::function<void()> gave_up);
    EarlyPackets(const EarlyPackets&) = delete;
    EarlyPackets& operator=(const EarlyPackets&) = delete;
    ~EarlyPackets() { clear(); }

    /// Keeps a copy until the stream has reached `turn`, in a window that is made on first use. It
    /// calls `give_up` at once if there is no room, or if the packet cannot have overtaken another.
    static void hold(std::unique_ptr<EarlyPackets>& window, QueuePair& qp,
                     const link::Packet& packet, Psn turn, const std::function<void()>& give_up);

    /// After a packet that was not early. `take` returns false for one that still is.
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
    boost::circular_buffer<Held> held_; ///< in the order of their turns
    link::Timer timer_;
};

} // namespace weft::hca
