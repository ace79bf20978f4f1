// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The tiers of a topology, which define up and down. A switch that has hosts is in tier 1, and any
// other switch is one above its lowest neighbour.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

class Tiers {
  public:
    explicit Tiers(const Topology& topology);

    /// 0 for a host. A switch that has no host in reach counts as a leaf.
    [[nodiscard]] unsigned of(uint32_t node) const { return std::abs(tiers_[node]); }
    /// Whether any switch is above another.
    [[nodiscard]] bool exist() const;
    /// As of(), but -1 for a switch that has no host in reach.
    [[nodiscard]] int height_of(uint32_t node) const { return tiers_[node]; }

  private:
    std::vector<int> tiers_; ///< by node: 0 for a host, and -1 where no host is in reach
};

/// Parses SLs such as "0,1", "all" or "none" into a mask. Throws std::invalid_argument on bad text,
/// or if any SL is chosen and the topology has no spines.
uint16_t parse_adaptive_sls(std::string_view text, const Topology& topology);

} // namespace weft::fabric
