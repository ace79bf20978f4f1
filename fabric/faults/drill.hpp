// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A drill: faults that are chosen at random, for someone to find.
#pragma once

#include "faults/fault.hpp"
#include "telemetry/reading.hpp"

#include <random>
#include <set>

namespace weft::faults {

/// Chooses faults that each leave a sign of their own: none is on another's cable or behind it, and
/// none cuts a subnet manager off. Each is returned in words.
class Drill {
  public:
    struct Terms {
        unsigned count = 1;
        uint64_t seed = 0;
        std::set<uint32_t> driven; ///< the HCAs that cannot send generated traffic
        bool may_kill_manager = false;
    };
    /// The ports by which a flow's packets come into each node on their way.
    using Way = std::vector<fabric::PortId>;

    /// `words` are "random", and any of count= and seed=. Throws std::invalid_argument.
    static Terms read_terms(std::span<const std::string> words);

    /// Throws std::invalid_argument if the fabric has no room for that many faults.
    Drill(const fabric::Topology& topology, const telemetry::Reading& reading, const Terms& terms);

    /// The faults that change the routes, which come first.
    std::vector<std::string> first;
    /// HCAs that should each send to the next, since the faults of packets show only under traffic.
    std::vector<uint32_t> ring;
    [[nodiscard]] bool needs_way() const { return !on_ways_.empty(); }
    /// Puts the next fault of packets on one of the ring's ways, unless another is in the way.
    std::optional<std::string> place_on(const Way& way);
    /// The faults that would upset the traffic or the subnet manager, which come last.
    std::vector<std::string> last;

  private:
    using Ports = std::vector<fabric::PortId>;

    void survey(const telemetry::Reading& reading);
    bool choose(Kind kind);
    bool choose_dead_switch();
    bool choose_duplicate(Kind kind);
    void form_ring();
    std::optional<fabric::PortId> take_cable(const Ports& among);
    void take(fabric::PortId end);
    template <class Items> auto any_of(const Items& items) {
        return *std::next(items.begin(), dice_() % items.size());
    }

    const fabric::Topology& topology_;
    Terms terms_;
    std::mt19937_64 dice_;
    Ports cables_; ///< an end of each that a fault may be on, in a random order
    Ports hosts_;  ///< the HCAs' ends of those
    Ports senders_;
    std::set<uint32_t> spared_;        ///< the managers' nodes, and the switches that they are on
    std::set<fabric::PortId> used_;    ///< both ends of each cable that has or shows a fault
    std::set<fabric::PortId> blocked_; ///< those of them that lose packets
    std::vector<Kind> on_ways_;
};

/// Whether an answer, which is the name of a port or a node, says where the fault is. Either end
/// names a cable, and so does the host that it leads to. Throws std::invalid_argument.
bool is_placed_by(const Fault& fault, const fabric::Topology& topology, const std::string& answer);

} // namespace weft::faults
