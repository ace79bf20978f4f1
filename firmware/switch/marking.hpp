// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A switch's part in congestion control.
#pragma once

#include "management/node.hpp"

namespace weft::switching {

/// Sets the FECN bit of a packet that is about to join a long queue at `output`.
void mark_if_congested(management::Congestion& state, const link::Port& output, unsigned input,
                       link::Packet& packet, link::Time now);

} // namespace weft::switching
