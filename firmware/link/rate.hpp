// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Link widths and speeds. Each is one bit, so that a set of them is a mask.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace weft::link {

/// Coded as in PortInfo, where 2x was added last.
enum Width : uint8_t { x1 = 1, x4 = 2, x8 = 4, x12 = 8, x2 = 16 };

/// As Linux codes them.
enum Speed : uint16_t {
    sdr = 1,
    ddr = 2,
    qdr = 4,
    fdr10 = 8,
    fdr = 16,
    edr = 32,
    hdr = 64,
    ndr = 128,
    xdr = 256,
};

struct LaneCount {
    Width width;
    std::string_view name;
    unsigned lanes;
};

inline constexpr std::array<LaneCount, 5> lane_counts{
    {{x1, "1x", 1}, {x2, "2x", 2}, {x4, "4x", 4}, {x8, "8x", 8}, {x12, "12x", 12}}};

/// One lane signals at `kilobits` a second, and its encoding turns `data` bits into `coded` bits.
struct Generation {
    Speed speed;
    std::string_view name;
    uint64_t kilobits;
    unsigned data;
    unsigned coded;
};

/// From HDR on, the encoding is 256b/257b inside Reed-Solomon (544, 514), which comes to 16 in 17.
inline constexpr std::array<Generation, 9> generations{{
    {sdr, "SDR", 2'500'000, 8, 10},
    {ddr, "DDR", 5'000'000, 8, 10},
    {qdr, "QDR", 10'000'000, 8, 10},
    {fdr10, "FDR10", 10'312'500, 64, 66},
    {fdr, "FDR", 14'062'500, 64, 66},
    {edr, "EDR", 25'781'250, 64, 66},
    {hdr, "HDR", 53'125'000, 16, 17},
    {ndr, "NDR", 106'250'000, 16, 17},
    {xdr, "XDR", 212'500'000, 16, 17},
}};

/// The widths and speeds that a port or a cable allows. A trained link has one of each.
struct Rates {
    uint8_t widths = x1 | x2 | x4;
    uint16_t speeds = sdr | ddr | qdr | fdr | edr | hdr;

    static constexpr Rates all() { return {.widths = 0x1f, .speeds = 0x1ff}; }

    /// This width and speed and all lower ones. FDR10 (one vendor's) is included only if asked for,
    /// and 2x only if asked for or from HDR on.
    static constexpr Rates up_to(Width width, Speed speed) {
        const unsigned narrower =
            width == x2 ? unsigned{x1}
                        : (width - 1U) | (width != x1 && speed >= hdr ? unsigned{x2} : 0);
        return {.widths = static_cast<uint8_t>(width | narrower),
                .speeds = static_cast<uint16_t>(speed | ((speed - 1U) & ~unsigned{fdr10}))};
    }

    [[nodiscard]] constexpr bool any() const { return widths != 0 && speeds != 0; }

    // The best of a set that is not empty.
    [[nodiscard]] constexpr const LaneCount& widest() const {
        const LaneCount* best = lane_counts.data();
        for (const LaneCount& each : lane_counts) {
            best = (widths & each.width) != 0 ? &each : best;
        }
        return *best;
    }
    [[nodiscard]] constexpr const Generation& fastest() const {
        return generations[std::bit_width(speeds) - 1];
    }
    [[nodiscard]] constexpr Rates best() const {
        return any() ? Rates{.widths = widest().width, .speeds = fastest().speed} : *this;
    }

    /// The data rate, after the encoding's overhead.
    [[nodiscard]] constexpr uint64_t bits_per_second() const {
        return widest().lanes * fastest().kilobits * 1000 * fastest().data / fastest().coded;
    }

    friend constexpr bool operator==(Rates, Rates) = default;
    friend constexpr Rates operator&(Rates a, Rates b) {
        return {static_cast<uint8_t>(a.widths & b.widths),
                static_cast<uint16_t>(a.speeds & b.speeds)};
    }
    friend constexpr Rates operator|(Rates a, Rates b) {
        return {static_cast<uint8_t>(a.widths | b.widths),
                static_cast<uint16_t>(a.speeds | b.speeds)};
    }
};

} // namespace weft::link
