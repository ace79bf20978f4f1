// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable that is paced below its link's rate shows the real cable in slow motion. Packets stay
// queued hundreds or thousands of times as long, and would exceed the switch lifetimes and
// transport timeouts that they never reach at full speed. So those timers are extended, by up to
// the slowdown factor, while the packet is *moving*: on a cable, or in a VL that has credit or will
// get some from another moving VL. The timer expires as usual if the packet is lost, deadlocked or
// stuck behind a stalled receiver. One shard of a fabric cannot see into the others, so there every
// packet counts as moving.
#pragma once

#include "link/list.hpp"
#include "link/packet.hpp"

#include <tuple>

namespace weft::link {

class Port;

class SlowMotion {
  public:
    /// The entry in `ports` of a port that has sent data.
    struct Listing : ListHook {
        explicit Listing(const Port& listed) : port(listed) {}
        const Port& port;
    };

    explicit SlowMotion(const Calendar& calendar) : calendar_(calendar) {}

    bool sees_all = true;
    /// How many times slower than its link the slowest cable has been.
    uint64_t factor = 1;
    List<Listing> ports;

    /// Works out what is moving, unless the last survey is newer than `max_age`. Both is_moving()
    /// functions answer from the last survey.
    void survey(Time now, Time max_age);
    [[nodiscard]] bool is_moving(const Port& port, unsigned vl) const;
    /// Whether a request of a connection is moving, or a response to one. `request` has the headers
    /// that the QP `requester` gives its requests.
    [[nodiscard]] bool is_moving(const wire::Headers& request, Qpn requester) const;

  private:
    /// A flow: source address, destination address, destination QP, and whether it is a response.
    using Way = std::tuple<uint64_t, uint64_t, Qpn, bool>;
    using Vl = std::pair<const Port*, unsigned>;

    static Way way_of(const wire::Headers& packet);
    [[nodiscard]] static const Credits* awaited_by(Vl vl);

    const Calendar& calendar_;
    // Both are sorted.
    std::vector<Vl> vls_;
    std::vector<Way> ways_;
    Time surveyed_at_ = Time::min();
};

} // namespace weft::link
