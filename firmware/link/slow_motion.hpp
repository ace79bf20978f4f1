// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable that is given a rate below its link's shows the real cable in slow motion. Its queues
// last hundreds or thousands of times as long, and would outlast the switches' lifetimes and the
// transport's timeouts, which they never do at full speed. So such a timer waits on, for up to that
// many times as long, while it is a slowed cable that keeps it waiting. A timer for a packet that
// is lost, or is stuck for another reason, runs out as usual.
#pragma once

#include "link/packet.hpp"

#include <tuple>

namespace weft::link {

class Port;

class SlowMotion {
  public:
    /// How many times slower than its link the slowest cable has been.
    uint64_t factor = 1;

    /// Whether a request of a connection, or a response to one, is still in the fabric. `request`
    /// has the headers that the QP `requester` gives its requests. The answer may be as old as
    /// `max_age`.
    bool has_packet_of(const wire::Headers& request, Qpn requester, PacketPool& packets, Time now,
                       Time max_age);

  private:
    /// The source's address, the destination's, its QP, and whether it is a response.
    using Way = std::tuple<uint64_t, uint64_t, Qpn, bool>;

    static Way way_of(const wire::Headers& packet);

    std::vector<Way> ways_; ///< sorted
    Time surveyed_at_ = Time::min();
};

/// Whether the port's queues, or those ahead of them, end at a slowed cable that is carrying
/// packets.
bool waits_for_slow_cable(const Port& port);

} // namespace weft::link
