// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The link layer of a node's ports, and the node's Ethernet settings.
#pragma once

#include <cstdint>

namespace weft::fabric {

struct LinkLayer {
    enum Kind : uint8_t {
        infiniband,
        ethernet,
        both, ///< an HCA with InfiniBand on port 1 and Ethernet on port 2
    };

    Kind kind = infiniband;
    // Only for an Ethernet switch.
    bool pfc = true;
    bool ecn = true;
    /// The host has an ordinary NIC in place of an HCA.
    bool is_plain_nic = false;

    [[nodiscard]] bool is_ethernet(unsigned port) const {
        return kind == ethernet || (kind == both && port == 2);
    }
};

} // namespace weft::fabric
