// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Link widths and speeds. Each is one bit, so that a set of them is a mask.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>

namespace weft::link {

/// As PortInfo codes them; 2x came last.
enum Width : uint8_t { x1 = 1, x4 = 2, x8 = 4, x12 = 8, x2 = 16 };

enum Speed : uint8_t { sdr = 1, ddr = 2, qdr = 4, fdr = 16, edr = 32, hdr = 64, ndr = 128 };

/// PortInfo has one field for the first three speeds and another for the extended ones.
constexpr unsigned legacy_speeds = sdr | ddr | qdr;
constexpr unsigned extended_speed_shift = 4;

struct Rates {
    uint8_t widths = x1 | x2 | x4;
    uint8_t speeds = sdr | ddr | qdr | fdr | edr | hdr;

    [[nodiscard]] constexpr bool any() const { return widths != 0 && speeds != 0; }
};

/// The widest width and the fastest speed that both ends allow.
constexpr Rates negotiate(Rates a, Rates b) {
    Rates best{.widths = 0, .speeds = std::bit_floor<uint8_t>(a.speeds & b.speeds)};
    for (const Width width : {x1, x2, x4, x8, x12}) {
        if ((a.widths & b.widths & width) != 0) {
            best.widths = width;
        }
    }
    return best;
}

} // namespace weft::link
