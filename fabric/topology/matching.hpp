// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Says which node of one topology is which node of another.
#pragma once

#include "topology/topology.hpp"

#include <functional>

namespace weft::fabric {

/// Nodes are matched by name, since a plan is made before any GUID is known; then by GUID; and
/// last by where they are cabled. Aggregation nodes are left out.
class Matching {
  public:
    /// Throws std::invalid_argument if the two have no node in common.
    Matching(const Topology& plan, const Topology& found);

    [[nodiscard]] std::optional<uint32_t> in_found(uint32_t planned) const {
        return in_found_[planned];
    }
    [[nodiscard]] std::optional<uint32_t> in_plan(uint32_t found) const { return in_plan_[found]; }
    /// Whether only its cables match: it has another name, and is another device.
    [[nodiscard]] bool is_stand_in(uint32_t planned) const { return is_stand_in_[planned]; }

  private:
    bool join(uint32_t planned, uint32_t found);
    void match_namesakes(const std::function<bool(uint32_t planned, uint32_t found)>& test);
    void match_by_guid();
    void match_by_place();
    [[nodiscard]] std::optional<uint32_t> occupant_of(uint32_t planned) const;

    const Topology& plan_;
    const Topology& found_;
    std::vector<std::optional<uint32_t>> in_found_;
    std::vector<std::optional<uint32_t>> in_plan_;
    std::vector<bool> is_stand_in_;
};

} // namespace weft::fabric
