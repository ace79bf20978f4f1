// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Collectives in the switches, with the same protocol and ReductionMember that guests use.
#pragma once

#include "simulator/transfer.hpp"

namespace weft::simulator {

/// The members of one reduction tree. They join at once, and do one transfer at a time.
class ReductionTree {
  public:
    /// `number` is the tree's job number. `first_wait` is from longest_round_trip().
    ReductionTree(Cluster& cluster, const std::vector<uint32_t>& hcas, uint32_t number,
                  Time first_wait);
    ~ReductionTree();

    /// Whether every member has joined or has been refused.
    [[nodiscard]] bool is_settled() const;
    std::unique_ptr<Transfer> make_transfer(Shape shape, Transfer::Handlers handlers);

  private:
    class Member;
    struct Participant;
    class Reduction;

    Cluster& cluster_;
    std::vector<std::unique_ptr<Participant>> participants_;
    Reduction* current_ = nullptr;
};

/// A generous bound on the round trip of a chunk that is queued behind a whole window.
Time longest_round_trip(const fabric::Fabric& fabric, Time adding_delay);

} // namespace weft::simulator
