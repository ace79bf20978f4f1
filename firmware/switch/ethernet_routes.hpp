// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The routing state that a fabric's Ethernet switches share, as in an EVPN fabric: the switch that
// each MAC address is at, the shortest routes to that switch, and a spanning tree for flooding. The
// protocols by which real switches learn this are not emulated, so it is brought up to date between
// turns.
#pragma once

#include "management/node.hpp"

#include <unordered_map>

namespace weft::switching {

class EthernetRoutes {
  public:
    /// A port learns at most this many addresses. Frames to any others are flooded.
    static constexpr unsigned most_addresses_at_a_port = 1024;

    struct Place {
        uint32_t at; ///< the switch's number
        unsigned port;
    };

    /// Adds a switch, and returns its number.
    uint32_t add(unsigned ports);
    // Each says what a port's link now leads to.
    void connect(Place place, Place neighbor) { change(place, {true, neighbor}); }
    void attach(Place place, Mac host);
    void disconnect(Place place) { change(place, {}); }

    /// Whether learn() would change anything.
    [[nodiscard]] bool would_learn(Mac source, Place place) const;
    /// Learns the source address of a frame that has arrived at `place`.
    void learn(Mac source, Place place);
    /// The equal-cost ports from switch `from` to the address; none if the address is unknown.
    [[nodiscard]] std::span<const uint8_t> ways_to(Mac destination, uint32_t from);
    /// The ports by which switch `at` floods a frame.
    [[nodiscard]] std::span<const uint8_t> flooded_ports(uint32_t at);

  private:
    using PortsOfEach = std::vector<std::vector<uint8_t>>; ///< by switch
    struct Address {
        uint32_t at;
        uint8_t port;
    };

    struct Link {
        bool is_up = false;
        std::optional<Place> neighbor; ///< if a switch is at the other end
        std::vector<Mac> learned;
    };

    void change(Place place, Link link);
    [[nodiscard]] std::optional<Place> neighbor(Place place) const {
        return links_[place.at][place.port].neighbor;
    }
    /// Searches breadth-first from `root`. Calls `visit` with the far end of each link that leads
    /// one hop further from `root`; `is_first` is true for the first link found to each switch.
    void spread(uint32_t root, std::vector<int>& distances,
                const std::function<void(Place, bool is_first)>& visit) const;

    std::vector<std::vector<Link>> links_; ///< by switch, and then by port
    std::unordered_map<Mac, Address> addresses_;
    // These are worked out when they are needed, and forgotten when a link changes.
    std::unordered_map<uint32_t, PortsOfEach> next_hops_; ///< by destination switch
    PortsOfEach flooded_;
};

} // namespace weft::switching
