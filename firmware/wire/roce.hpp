// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reading Ethernet frames that others have made: a guest's network stack, or another make of RoCE.
#pragma once

#include "wire/headers.hpp"
#include "wire/payload.hpp"

namespace weft::wire {

/// For the GRH of a RoCE packet whose GIDs are IPv4 addresses.
Ipv4 as_ipv4(const Grh& grh);

/// Sets the headers of an opaque frame from its bytes: its addresses, priority and entropy. Returns
/// false if it is too short or comes from a multicast address.
[[nodiscard]] bool classify(Headers& headers, const Payload& frame);

/// Says that a packet of either framing has come through congestion, if its sender can be told so.
bool mark_congestion(Headers& headers, Payload& payload);

enum class Parsed : uint8_t { roce, other, malformed, bad_icrc };

/// Turns an opaque frame into the RoCE packet that it holds, if it holds a sound one.
Parsed parse_roce(Headers& headers, Payload& payload);

} // namespace weft::wire
