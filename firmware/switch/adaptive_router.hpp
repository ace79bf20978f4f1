// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adaptive routing. The subnet manager's table gives each destination one port, so two flows may
// share a cable while its neighbour is idle. This gives each packet the least loaded of all the
// ports that lead there. Only reliable connections can bear that; see
// hca/transport/early_packets.hpp.
#pragma once

#include "switch/reachability.hpp"

#include <map>

namespace weft::switching {

class AdaptiveRouter {
  public:
    /// `sls` is a mask of service levels.
    AdaptiveRouter(management::Node& node, const LinearTable& table, uint16_t sls,
                   std::vector<Side> sides)
        : reachability(node, table, std::move(sides), [this] { group_of_.clear(); }), node_(node),
          sls_(sls) {}

    [[nodiscard]] bool is_for(const link::Packet& packet) const {
        const wire::Service service = service_of(packet.opcode());
        return (sls_ >> packet.lrh.get(wire::Lrh::sl) & 1) != 0 &&
               (service == wire::Service::rc || service == wire::Service::xrc);
    }

    /// Where it knows no way, it keeps to `usual`, which is the table's port.
    unsigned choose(unsigned input, link::Packet& packet, unsigned usual);

    Reachability reachability;

  private:
    /// The ports that lead to some LIDs, each with its turn at winning a tie.
    using Groups = std::map<std::vector<uint8_t>, unsigned>;

    Groups::value_type& group_for(Lid lid);

    management::Node& node_;
    uint16_t sls_;
    Groups groups_;
    std::vector<Groups::value_type*> group_of_; ///< by LID, once it has been asked for
};

} // namespace weft::switching
