// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The other parts of a lab that is split over MPI's ranks, as one part talks to them through
// weft-rank.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

#include <deque>
#include <functional>

namespace weft::cli {

class Ranks {
  public:
    /// It takes the descriptors that weft-rank has started us with.
    Ranks(uint32_t own, uint32_t count);

    [[nodiscard]] uint32_t own() const { return own_; }
    [[nodiscard]] uint32_t count() const { return heard_.size(); }

    /// Called while it waits, and may throw to end that.
    std::function<void()> each_look = [] {};

    /// Throws unless every rank has read the same lab. Before plan.split().
    void agree_on(const fabric::Topology& topology, const lab::Plan& plan);
    /// Gives the guests of all ranks the SSH key of rank 0's.
    void share_key(const lab::LabFolder& lab);
    /// Hands the cables that cross to the lab's fabric.
    void join(const lab::LabFolder& lab);
    /// Returns when all have called it.
    void meet() { exchange({}); }

  private:
    /// What each rank has said in this round.
    std::vector<std::string> exchange(const std::string& text);
    void listen();

    uint32_t own_;
    posix::Fd talk_;
    posix::Fd cables_;
    std::vector<std::byte> input_;
    std::vector<std::deque<std::string>> heard_; ///< by rank
};

} // namespace weft::cli
