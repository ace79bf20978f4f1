// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port of an HCA with an embedded driver, with all that its peers must know to reach it. An
// embedded driver uses no routers.
#pragma once

#include "network/fabric.hpp"

namespace weft::hosts {

struct Endpoint {
    /// Throws std::invalid_argument if the port is not in the partition.
    static Endpoint of(const fabric::Fabric& fabric, fabric::PortId end, PKey pkey);

    [[nodiscard]] bool is_in_network_of(const Endpoint& other) const {
        return is_ethernet == other.is_ethernet && gid.prefix == other.gid.prefix;
    }
    [[nodiscard]] weft_address way_to(Lid to, uint8_t sl) const {
        weft_address address{.dlid = raw(to), .sl = sl};
        address.port = end.port;
        address.pkey_index = pkey_index;
        return address;
    }
    /// On Ethernet, `sl` is the priority.
    [[nodiscard]] weft_address way_to(const Endpoint& to, uint8_t sl) const;

    fabric::PortId end;
    uint16_t pkey_index = 0;
    Lid lid{};
    Gid gid{};
    bool is_ethernet = false;
    Mac mac{};
};

} // namespace weft::hosts
