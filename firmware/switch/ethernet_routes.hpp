// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the Ethernet switches of a fabric know together, as those of an EVPN fabric do: at which
// switch each address is, the shortest ways to that switch, and a tree for frames that go to all.
// The protocols by which real switches learn this are not emulated, so it is never out of date.
#pragma once

#include "management/node.hpp"

#include <unordered_map>

namespace weft::switching {

class EthernetRoutes {
  public:
    /// Frames to the addresses that a port has beyond this many go to all.
    static constexpr unsigned most_addresses_at_a_port = 1024;

    struct Place {
        uint32_t at; ///< the switch's number
        unsigned port;
    };

    /// Returns its number.
    uint32_t add(management::Node& added);
    void link_changed(Place place);

    /// For a frame that has come in there.
    void learn(Mac source, Place place);
    /// The ports of that switch that lead equally well to the address; none if it is unknown.
    [[nodiscard]] std::span<const uint8_t> ways_to(Mac destination, uint32_t from);
    /// The ports of that switch that frames to all leave by.
    [[nodiscard]] std::span<const uint8_t> flooded_ports(uint32_t at);

  private:
    using PortsOfEach = std::vector<std::vector<uint8_t>>; ///< by switch
    struct Address {
        uint32_t at;
        uint8_t port;
    };

    [[nodiscard]] link::Port& port(Place place) const;
    /// The switch's port at the other end of a link that is up, if a switch is there.
    [[nodiscard]] std::optional<Place> neighbor(Place place) const;
    /// Calls `visit` with each link from a switch that is one further from `root`, from that end.
    void spread(uint32_t root, std::vector<int>& distances,
                const std::function<void(Place, bool is_first)>& visit) const;

    std::vector<management::Node*> switches_;
    std::unordered_map<const link::Port*, Place> places_;
    std::unordered_map<Mac, Address> addresses_;
    std::unordered_map<const link::Port*, std::vector<Mac>> learned_at_;
    // These are worked out when they are needed, and forgotten when a link changes.
    std::unordered_map<uint32_t, PortsOfEach> ways_; ///< by the switch that they lead to
    PortsOfEach flooded_;
};

} // namespace weft::switching
