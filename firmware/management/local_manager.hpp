// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a node does for a subnet manager that runs on it. The manager shares QP0 with the stock
// tools, so the node first learns which SMPs are the manager's: each program's transaction IDs have
// an upper half of their own.
//
// OpenSM 3.3, which distributions ship, knows no speed beyond HDR. It rates a faster link at 40
// Gb/s, and then keeps it out of multicast groups with a higher rate. So such a manager, and no
// other program, is shown the HDR link with the same data rate: 8x HDR for 4x NDR.
#pragma once

#include "management/node.hpp"

namespace weft::management {

/// Software on the node is sending this SMP from the port.
void note_own_smp(Node& node, unsigned port, const wire::Mad& smp);

/// Software on the node is about to get this MAD at the port.
void adapt_for_manager(Node& node, unsigned port, wire::Mad& mad);

} // namespace weft::management
