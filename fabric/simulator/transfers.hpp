// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The transfers that are under way, for all of a simulation's jobs.
#pragma once

#include "simulator/fast_forward.hpp"
#include "simulator/switch_reduction.hpp"

namespace weft::simulator {

class Transfers {
  public:
    Transfers(Cluster& cluster, Time adding_delay)
        : paths(cluster), cluster_(cluster), adding_delay_(adding_delay) {}

    /// Has those HCAs join a tree in the switches, and returns its number.
    uint32_t add_tree(const std::vector<uint32_t>& hcas);
    [[nodiscard]] bool has_trees() const { return !trees_.empty(); }
    [[nodiscard]] bool are_trees_settled();

    /// The transfer lasts until `done` has been called for every member, or `failed` for one.
    const Transfer& start(Shape shape, std::function<void(uint32_t member)> done,
                          std::function<void(uint32_t member)> failed);

    const Paths paths;
    std::optional<FastForward> fast_forward; ///< in the quick mode

  private:
    Cluster& cluster_;
    Time adding_delay_;
    std::optional<Time> first_wait_;
    std::deque<ReductionTree> trees_;
    size_t settled_ = 0; ///< of the trees
    SharedConnections shared_;
    std::list<std::unique_ptr<Transfer>> running_;
};

} // namespace weft::simulator
