// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The specification's five-bit codes for times and for counts of receive buffers.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace weft::wire {

/// Timeouts and lifetimes are 4.096 µs, doubled `code` times.
constexpr std::chrono::nanoseconds timeout_of(unsigned code) {
    return std::chrono::nanoseconds{int64_t{4096} << code};
}

/// How long a requester waits after an RNR NAK. Note that code 0 is the longest.
constexpr std::chrono::microseconds rnr_delay(unsigned code) {
    constexpr std::array<int, 32> microseconds{
        655360, 10,    20,    30,    40,    60,     80,     120,    160,    240,   320,
        480,    640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240, 15360,
        20480,  30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520};
    return std::chrono::microseconds{microseconds[code % 32]};
}

/// End-to-end credits: an ACK tells how many receives the responder has posted, roughly.
inline constexpr std::array<uint32_t, 31> receive_credits{
    0,   1,   2,   3,   4,    6,    8,    12,   16,   24,   32,   48,    64,    96,    128,  192,
    256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768};

/// The credit code that a responder sends if it uses an SRQ, and so can promise no receives.
constexpr unsigned no_credit_count = 31;

constexpr unsigned credit_code(uint32_t receives) {
    return static_cast<unsigned>(std::ranges::upper_bound(receive_credits, receives) -
                                 receive_credits.begin() - 1);
}

} // namespace weft::wire
