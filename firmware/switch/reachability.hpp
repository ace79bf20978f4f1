// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which of a switch's ports lead to each host, as its neighbours have told it.
//
// A switch tells the switches above it which LIDs lie *below* it, and the switches below it which
// LIDs it can *reach*: by going down, or up and then down. A packet that has started down the tree
// never goes up again, so there is no credit loop. When a link fails, the update spreads from
// switch to switch in microseconds, long before the subnet manager hears of it.
#pragma once

#include "switch/forwarding_table.hpp"

#include <bitset>

namespace weft::switching {

/// What is at the other end of a port's cable.
enum class Side : uint8_t { none, host, down, up };

class Reachability {
  public:
    /// `sides` is indexed by port. `changed` is called when leads_to() may have changed.
    Reachability(management::Node& node, const LinearTable& table, std::vector<Side> sides,
                 std::function<void()> changed);

    [[nodiscard]] Side side(unsigned port) const { return sides_[port]; }
    [[nodiscard]] bool leads_to(unsigned port, Lid lid) const;

    /// The subnet manager has written to the table.
    void table_changed();
    void port_changed(const link::Port& port);
    /// Takes an SMP of SmAttribute::reachability.
    void hear(unsigned port, wire::Mad& smp);

  private:
    /// A bitmap of 512 LIDs, which is what one SMP holds.
    using Block = std::array<uint64_t, 8>;
    using LidSet = std::vector<Block>;
    static constexpr unsigned lids_in_a_block = 8 * sizeof(Block);
    using Blocks = std::bitset<LinearTable::capacity / lids_in_a_block>;

    struct Neighbor {
        LidSet heard;
        Blocks unconfirmed; ///< blocks sent to it and not yet acknowledged; VL15 may drop them
    };

    [[nodiscard]] bool is_active(unsigned port) const {
        return node_.port(port).state() == wire::PortState::active;
    }
    [[nodiscard]] bool is_switch(unsigned port) const { return sides_[port] > Side::host; }
    [[nodiscard]] const LidSet& news_for(unsigned port) const {
        return sides_[port] == Side::up ? below_ : reach_;
    }
    [[nodiscard]] Block heard_from(Side side, unsigned block, Block found) const;
    [[nodiscard]] Block attached(unsigned block) const;
    void announce(bool with_gains);
    void announce_block(unsigned block, bool with_gains);
    void tell(unsigned port, unsigned block);
    void tick();
    void tick_later();

    management::Node& node_;
    link::Scheduler& scheduler_;
    const LinearTable& table_;
    std::vector<Side> sides_;
    std::function<void()> changed_;
    std::vector<Neighbor> neighbors_;
    LidSet below_;
    LidSet reach_;
    Blocks stale_;
    link::Task announcer_{[this] { announce(false); }};
    link::Timer timer_{[this] { tick(); }};
};

} // namespace weft::switching
