// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable between two ports, and the limits that it puts on their link.
#pragma once

#include "link/rate.hpp"
#include "wire/types.hpp"

#include <chrono>

namespace weft::link {

enum class Medium : uint8_t { copper, optical };

struct Cable {
    /// Values of `pace`.
    static constexpr uint64_t unpaced = 0;
    static constexpr uint64_t line_rate = UINT64_MAX;

    Rates rates = Rates::all();
    Mtu mtu = Mtu::b4096; ///< both ports offer no more than this
    Medium medium = Medium::copper;
    uint32_t centimetres = 200;
    /// Bits per second at the link's best width and speed, capped at that link's real rate. On an
    /// unpaced cable, packets take no time at all.
    uint64_t pace = unpaced;

    /// How many times slower this cable is than a real link at the rates `link`, rounded up.
    [[nodiscard]] constexpr uint64_t slowdown(Rates link) const {
        return pace == unpaced ? 1 : ((link.bits_per_second() - 1) / pace) + 1;
    }

    /// A signal takes 4.3 ns for a metre of copper and 4.9 ns for one of glass.
    [[nodiscard]] constexpr std::chrono::nanoseconds delay() const {
        return std::chrono::nanoseconds{int64_t{centimetres} *
                                        (medium == Medium::copper ? 43 : 49) / 1000};
    }
};

} // namespace weft::link
