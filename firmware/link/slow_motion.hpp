// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable that is paced below its link's rate shows the real cable in slow motion. Packets stay
// queued hundreds or thousands of times as long, and would exceed the switch lifetimes and
// transport timeouts that they never reach at full speed. So those timers are extended, by up to
// the slowdown factor, while the packet is *moving*: on a cable, or in a VL that has credit or will
// get some from another moving VL. The timer expires as usual if the packet is lost, deadlocked or
// stuck behind a stalled receiver.
//
// A *survey* works out what is moving. One shard of a fabric cannot see into the others, so it asks
// for a survey of them all, and gives its timer another period while it waits for that.
#pragma once

#include "link/list.hpp"
#include "link/packet.hpp"

#include <functional>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace weft::link {

class Port;

class SlowMotion {
  public:
    /// The entry in `ports` of a port that has sent data.
    struct Listing : ListHook {
        explicit Listing(const Port& listed) : port(listed) {}
        const Port& port;
    };

    /// One direction of a connection.
    struct Way {
        uint64_t source = 0;
        uint64_t destination = 0;
        Qpn qp{}; ///< the destination's
        bool is_response = false;

        auto operator<=>(const Way&) const = default;
    };

    explicit SlowMotion(const Calendar& calendar) : calendar_(calendar) {}

    /// Set only in a divided fabric.
    std::function<void()> ask_for_survey;
    /// How many times slower than its link the slowest cable has been.
    uint64_t factor = 1;
    List<Listing> ports;

    /// Starts a survey unless the last is newer than `max_age`. Returns whether there is one that
    /// new, or from after `asked_at`. Both is_moving() functions answer from the last survey.
    bool survey(Time now, Time max_age, Time asked_at);
    [[nodiscard]] bool is_moving(const Port& port, unsigned vl) const;
    /// Whether a request of a connection is moving, or a response to one. `request` has the headers
    /// that the QP `requester` gives its requests.
    [[nodiscard]] bool is_moving(const wire::Headers& request, Qpn requester) const;

    // The steps of a survey.
    void begin_survey(Time now);
    /// The far end of that VL is in another shard, where it drains.
    void unblock(const Port& port, unsigned vl);
    /// Whether a moving packet will leave that buffer.
    [[nodiscard]] bool drains(const Credits& buffer) const { return draining_.contains(&buffer); }
    std::vector<Way> take_ways() { return std::exchange(ways_, {}); }
    void end_survey(std::vector<Way> ways);

  private:
    using Vl = std::pair<const Port*, unsigned>;

    static Way way_of(const wire::Headers& packet);
    [[nodiscard]] static const Credits* awaited_by(Vl vl);
    void note_moving(const Packet& packet);
    void note_draining(const Credits* buffer);
    void follow();

    const Calendar& calendar_;
    std::set<Vl> vls_;
    std::vector<Way> ways_; ///< sorted
    Time surveyed_at_ = Time::min();
    bool has_asked_ = false;
    // During a survey.
    std::unordered_map<const Credits*, Vl> waiting_;
    std::unordered_set<const Credits*> draining_;
    std::vector<Vl> unfollowed_;
};

} // namespace weft::link
