// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A snapshot of all that decides where unicast packets go: the Active links, the LIDs, the
// switches' tables, and the partitions.
#pragma once

#include "link/port.hpp"
#include "topology/topology.hpp"

namespace weft::fabric {

constexpr unsigned sl_count = 16;

struct Routes {
    struct Port {
        std::optional<PortId> peer; ///< if the link is Active
        /// The SL-to-VL table for each input port, or a single one if all are equal. An SL whose VL
        /// is not operational, or has no weight, maps to VL15, which means discard.
        std::vector<link::SlToVl> vls;
        // Set for an HCA's port, and for a switch's port 0.
        management::Address address;
        /// An HCA port's P_Keys, sorted. nullopt if a file omits them; then all may talk to it.
        std::optional<std::vector<PKey>> pkeys;
        /// The SL that the subnet manager tells this port to use, by destination LID. Empty if the
        /// manager was not asked.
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
    /// Records in `path` how far a packet for `lid` gets. Returns whether it reaches `to`.
    bool trace(PortId from, PortId to, Lid lid, Path& path) const;
    /// Whether the two share a partition, of which at least one is a full member.
    [[nodiscard]] bool may_talk(PortId one, PortId other) const;
    /// As trace(), but also fails if the partitions or the SL-to-VL tables stop the packet.
    bool delivers(PortId from, PortId to, Lid lid, Path& path) const;
    /// The path's SL, or nullopt if the subnet manager was not asked.
    [[nodiscard]] std::optional<unsigned> sl_of(PortId from, Lid lid) const;
    /// Whether the path SLs of any port are known.
    [[nodiscard]] bool has_sls() const;
    /// Whether an Active port's path SLs are unknown although SLs matter, because another port's
    /// are known or some port discards an SL.
    [[nodiscard]] bool lacks_sls() const;
    /// A mask of the SLs that some port discards.
    [[nodiscard]] uint16_t discarded_sls() const;
    [[nodiscard]] unsigned vl_at(Hop hop, unsigned sl) const;
    [[nodiscard]] std::string name_of(PortId end) const;
};

} // namespace weft::fabric
