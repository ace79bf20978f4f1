// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a node's ports speak, and for Ethernet how the node behaves.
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
    // Of a switch.
    bool pfc = true;
    bool ecn = true;
    /// The host has an ordinary NIC in place of an HCA.
    bool is_plain_nic = false;

    [[nodiscard]] bool is_ethernet(unsigned port) const {
        return kind == ethernet || (kind == both && port == 2);
    }
};

} // namespace weft::fabric
