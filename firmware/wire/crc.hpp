// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A packet's two checksums. The invariant CRC covers what no switch or router may change, and goes
// from end to end. The variant CRC covers everything, and is made anew for each link.
#pragma once

#include <cstdint>
#include <span>

namespace weft::wire {

/// `packet` runs from the LRH to just before the ICRC.
uint32_t invariant_crc(std::span<const std::byte> packet);

/// The ICRC of a RoCE packet. `packet` starts with the IP header.
uint32_t roce_invariant_crc(std::span<const std::byte> packet);

/// Ethernet's CRC-32. `frame` is everything before the FCS.
uint32_t frame_check_sequence(std::span<const std::byte> frame);

/// `packet` runs from the LRH to just before the VCRC.
uint16_t variant_crc(std::span<const std::byte> packet);

} // namespace weft::wire
