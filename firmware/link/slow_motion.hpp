// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable that is given a rate below its link's shows the real cable in slow motion. Its queues
// last hundreds or thousands of times as long, and would outlast the switches' lifetimes and the
// transport's timeouts, which they never do at full speed. So such a timer waits on, for up to that
// many times as long, while its packet is *moving*: on a cable, or in a VL that has credit or
// will get some from another VL that is moving. A timer for a packet that is lost, or is stuck in
// a deadlock or before a stalled receiver, runs out as usual.
#pragma once

#include "link/list.hpp"
#include "link/packet.hpp"

#include <tuple>

namespace weft::link {

class Port;

class SlowMotion {
  public:
    /// Of a port that has sent data.
    struct Listing : ListHook {
        explicit Listing(const Port& listed) : port(listed) {}
        const Port& port;
    };

    /// How many times slower than its link the slowest cable has been.
    uint64_t factor = 1;
    List<Listing> ports;

    /// Finds out what is moving, unless it has done so within `max_age`. The questions below are
    /// answered as of then.
    void survey(Time now, Time max_age);
    [[nodiscard]] bool is_moving(const Port& port, unsigned vl) const;
    /// Whether a request of a connection is moving, or a response to one. `request` has the headers
    /// that the QP `requester` gives its requests.
    [[nodiscard]] bool is_moving(const wire::Headers& request, Qpn requester) const;

  private:
    /// The source's address, the destination's, its QP, and whether it is a response.
    using Way = std::tuple<uint64_t, uint64_t, Qpn, bool>;
    using Vl = std::pair<const Port*, unsigned>;

    static Way way_of(const wire::Headers& packet);
    [[nodiscard]] static const Credits* awaited_by(Vl vl);

    // Both are sorted.
    std::vector<Vl> vls_;
    std::vector<Way> ways_;
    Time surveyed_at_ = Time::min();
};

} // namespace weft::link
