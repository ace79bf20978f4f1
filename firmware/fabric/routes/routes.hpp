// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// All that decides which way unicast packets go, at one moment: the Active links, the LIDs, and the
// switches' tables.
#pragma once

#include "fabric/fabric.hpp"

namespace weft::fabric {

struct Routes {
    using End = Topology::End;

    struct Port {
        std::optional<End> peer; ///< if the link is Active
        /// For packets from each input port. One entry stands for all.
        std::vector<link::SlToVl> lanes;
        // Of an HCA's port, or of a switch's port 0.
        management::Address address;
        /// By destination LID: the service level that the subnet manager tells this port to use.
        /// Empty if it was not asked.
        std::vector<uint8_t> levels;
    };
    struct Node {
        std::string name;
        Guid guid{};
        bool is_switch = false;
        std::vector<Port> ports;    ///< by number, from 0
        std::vector<uint8_t> table; ///< the output port for each LID
    };

    /// A packet leaves by `out`, having come into that node by the port `input`.
    struct Hop {
        End out;
        unsigned input;
    };
    using Path = std::vector<Hop>;

    std::vector<Node> nodes;

    static Node look_at(Fabric& fabric, uint32_t node);
    /// Only the nodes that a packet from `from` to `to` passes; the others are blank.
    static Routes along(Fabric& fabric, End from, End to);

    [[nodiscard]] const Port& port(End end) const { return nodes[end.node].ports[end.port]; }
    /// The ports of HCAs that have a LID.
    [[nodiscard]] std::vector<End> host_ports() const;
    /// Follows a packet for `lid` as far as it gets. Returns whether that is to `to`.
    bool trace(End from, End to, Lid lid, Path& path) const;
    [[nodiscard]] unsigned lane_at(Hop hop, unsigned level) const;
    [[nodiscard]] std::string name_of(End end) const;
};

} // namespace weft::fabric
