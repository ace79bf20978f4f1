// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which links a transfer's data crosses, by the switches' tables. A link is one direction of a
// cable, and has a number.
#pragma once

#include "simulator/exchange.hpp"

#include <unordered_set>

namespace weft::simulator {

class Paths {
  public:
    explicit Paths(Cluster& cluster);

    [[nodiscard]] size_t size() const { return ends_.size(); }
    /// The port that sends on the link.
    [[nodiscard]] fabric::PortId end_of(uint32_t link) const { return ends_[link]; }

    /// A message's are in the order of its route. With adaptive routing, they are all that it may
    /// take. On Ethernet, they are only the hosts' own.
    [[nodiscard]] std::vector<uint32_t> links_of(const Shape& shape) const;

  private:
    struct Walk {
        std::vector<uint32_t> links;
        std::unordered_set<uint32_t> seen;
        std::unordered_set<uint64_t> passed; ///< switches, each with a destination
    };

    void add(Walk& walk, fabric::PortId end) const;
    [[nodiscard]] fabric::PortId far_end(fabric::PortId end) const {
        return cluster_.fabric().cable_at(end).other(end);
    }
    void follow(Walk& walk, Connection::Terms terms) const;
    void follow_tree(Walk& walk, uint32_t tree) const;

    Cluster& cluster_;
    std::vector<fabric::PortId> ends_;
};

} // namespace weft::simulator
