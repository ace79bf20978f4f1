// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A switch's two tables. It learns nothing by itself: the subnet manager computes every route and
// writes it here, block by block.
#pragma once

#include "management/node.hpp"

#include <vector>

namespace weft::switching {

/// The output port for each unicast LID.
class LinearTable {
  public:
    static constexpr unsigned capacity = raw(Lid::first_multicast);
    static constexpr uint8_t no_route = 255;

    [[nodiscard]] unsigned port_for(Lid lid) const {
        return lid <= top && raw(lid) < ports_.size() ? ports_[raw(lid)] : no_route;
    }

    void prefetch(Lid lid) const {
        if (raw(lid) < ports_.size()) {
            __builtin_prefetch(&ports_[raw(lid)]);
        }
    }

    /// The output ports by LID, up to `top` or the last entry written, whichever is lower.
    [[nodiscard]] std::span<const uint8_t> entries() const {
        return std::span{ports_}.first(std::min<size_t>(ports_.size(), raw(top) + 1));
    }

    wire::MadStatus access(management::Request request);

    Lid top = Lid::none; ///< entries above this one do not count

  private:
    std::vector<uint8_t> ports_; ///< only as long as has been written
};

/// The set of output ports for each multicast LID.
class MulticastTable {
  public:
    static constexpr unsigned capacity = 1024;

    explicit MulticastTable(unsigned ports) : masks_per_lid_((ports / ports_per_mask) + 1) {}

    [[nodiscard]] bool includes(Lid lid, unsigned port) const {
        const size_t at = index(raw(lid) - raw(Lid::first_multicast), port / ports_per_mask);
        return at < masks_.size() && (masks_[at] >> (port % ports_per_mask) & 1) != 0;
    }

    wire::MadStatus access(management::Request request);

  private:
    static constexpr unsigned ports_per_mask = 16;

    [[nodiscard]] size_t index(size_t group, unsigned position) const {
        return (group * masks_per_lid_) + position;
    }

    unsigned masks_per_lid_;
    std::vector<uint16_t> masks_; ///< only as long as has been written
};

} // namespace weft::switching
