// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Directed routing: how the subnet manager reaches nodes that have no LID yet, through switches
// that have no tables yet. The SMP lists the output port for each hop, and records each input port
// for the return path. A route may also begin or end with a LID-routed part.
#pragma once

#include "wire/mad.hpp"

namespace weft::management {

struct Hop {
    enum Kind : uint8_t { discard, arrived, by_port, by_lid };
    Kind kind = discard;
    unsigned port = 0;
    Lid lid = Lid::none;
};

/// Moves the SMP's hop pointer one step and says where it goes next.
Hop next_hop(wire::Mad& smp, unsigned arrival);

} // namespace weft::management
