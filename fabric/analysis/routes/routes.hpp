// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// All that decides which way unicast packets go, at one moment: the Active links, the LIDs, the
// switches' tables, and the partitions.
#pragma once

#include "link/port.hpp"
#include "topology/topology.hpp"

namespace weft::fabric {

constexpr unsigned sl_count = 16;

struct Routes {
    struct Port {
        std::optional<PortId> peer; ///< if the link is Active
        /// For packets from each input port. One entry stands for all. A service level whose VL
        /// is not in use, or has no weight, has VL15, which stands for discarding.
        std::vector<link::SlToVl> vls;
        // Of an HCA's port, or of a switch's port 0.
        management::Address address;
        /// Of an HCA's port, in order. None if a file did not say, and then all may talk to it.
        std::optional<std::vector<PKey>> pkeys;
        /// By destination LID: the service level that the subnet manager tells this port to use.
        /// Empty if it was not asked.
        std::vector<uint8_t> sls;
    };
    struct Node {
        std::string name;
        Guid guid{};
        bool is_switch = false;
        std::vector<Port> ports;    ///< by number, from 0
        std::vector<uint8_t> table; ///< the output port for each LID
        bool is_aggregation_node = false;
    };

    /// A packet leaves by `out`, having come into that node by the port `input`.
    struct Hop {
        PortId out;
        unsigned input;
    };
    using Path = std::vector<Hop>;

    std::vector<Node> nodes;

    [[nodiscard]] const Port& port(PortId end) const { return nodes[end.node].ports[end.port]; }
    /// The ports of hosts and routers that have a LID.
    [[nodiscard]] std::vector<PortId> host_ports() const;
    /// Follows a packet for `lid` as far as it gets. Returns whether that is to `to`.
    bool trace(PortId from, PortId to, Lid lid, Path& path) const;
    /// Whether the two share a partition, of which at least one is a full member.
    [[nodiscard]] bool may_talk(PortId one, PortId other) const;
    /// As trace(), and whether the partitions and the path's VLs let the packet through.
    bool delivers(PortId from, PortId to, Lid lid, Path& path) const;
    /// Nothing if the subnet manager was not asked.
    [[nodiscard]] std::optional<unsigned> sl_of(PortId from, Lid lid) const;
    /// Whether it was asked for any port's.
    [[nodiscard]] bool has_sls() const;
    /// Whether they matter, since some port's are known or some are discarded, and an Active port's
    /// are not known.
    [[nodiscard]] bool lacks_sls() const;
    /// The service levels that some port discards, as a mask.
    [[nodiscard]] uint16_t discarded_sls() const;
    [[nodiscard]] unsigned vl_at(Hop hop, unsigned sl) const;
    [[nodiscard]] std::string name_of(PortId end) const;
};

} // namespace weft::fabric
