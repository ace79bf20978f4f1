// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Parses Ethernet frames that come from a guest's network stack or another RoCE implementation.
#pragma once

#include "wire/headers.hpp"
#include "wire/payload.hpp"

namespace weft::wire {

/// Builds the IPv4 header from the GRH of a RoCE packet whose GIDs are IPv4 addresses.
Ipv4 as_ipv4(const Grh& grh);

/// Sets the headers of an opaque frame from its bytes: its addresses, priority and entropy. Returns
/// false if it is too short or comes from a multicast address.
[[nodiscard]] bool classify(Headers& headers, const Payload& frame);

/// Sets ECN's CE mark on a RoCE packet or opaque frame. Returns false if it is not ECN-capable.
bool mark_congestion(Headers& headers, Payload& payload);

enum class Parsed : uint8_t { roce, other, malformed, bad_icrc };

/// Turns an opaque frame into the RoCE packet that it holds, if it holds a valid one.
Parsed parse_roce(Headers& headers, Payload& payload);

} // namespace weft::wire
