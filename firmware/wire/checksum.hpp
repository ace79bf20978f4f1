// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The Internet checksum of RFC 1071.
#pragma once

#include <boost/endian/conversion.hpp>
#include <cstring>
#include <span>

namespace weft::wire {

/// The one's complement sum, whose complement is the checksum. It can be taken in either byte
/// order, and so is taken in the CPU's.
inline uint16_t add_up(std::span<const std::byte> bytes, uint16_t start = 0) {
    uint64_t total = 0;
    size_t at = 0;
    for (uint32_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
        std::memcpy(&word, &bytes[at], sizeof word);
        total += word;
    }
    for (; at < bytes.size(); ++at) {
        total += std::to_integer<uint64_t>(bytes[at]) << (at % 2 * 8);
    }
    for (total += boost::endian::endian_reverse(start); total > UINT16_MAX;) {
        total = (total & UINT16_MAX) + (total >> 16);
    }
    return boost::endian::endian_reverse(static_cast<uint16_t>(total));
}

} // namespace weft::wire
