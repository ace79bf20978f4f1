// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lets one rank of a split lab talk to the others, through weft-rank and MPI.
#pragma once

#include "api/folder.hpp"
#include "config/plan.hpp"

#include <deque>
#include <functional>

namespace weft::cli {

class Ranks {
  public:
    /// Takes over descriptors 3 and 4, which weft-rank passes to this process.
    Ranks(uint32_t own, uint32_t count);

    [[nodiscard]] uint32_t own() const { return own_; }
    [[nodiscard]] uint32_t count() const { return heard_.size(); }

    /// Called at least every 50 ms while waiting for other ranks. It may throw to end the wait.
    std::function<void()> each_look = [] {};

    /// Throws unless every rank has read the same lab. Call it before plan.split().
    void agree_on(const fabric::Topology& topology, const lab::Plan& plan);
    /// Gives the guests of all ranks the SSH key of rank 0's.
    void share_key(const lab::LabFolder& lab);
    /// Passes the socket for cables between ranks to the lab's fabric, then calls meet().
    void join(const lab::LabFolder& lab);
    /// A barrier: returns when every rank has called it.
    void meet() { exchange({}); }

  private:
    /// An all-gather: sends `text` to every rank, and returns each rank's text.
    std::vector<std::string> exchange(const std::string& text);
    void listen();

    uint32_t own_;
    posix::Fd talk_;
    posix::Fd cables_;
    std::vector<std::byte> input_;
    std::vector<std::deque<std::string>> heard_; ///< by rank
};

} // namespace weft::cli
