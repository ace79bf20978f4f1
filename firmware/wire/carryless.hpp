// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Carry-less multiplication of 64-bit polynomials, which x86-64 and arm64 each have an instruction
// for.
#pragma once

#ifdef __x86_64__
#include <wmmintrin.h>
#else
#include <arm_neon.h>
#include <sys/auxv.h>
#endif

namespace weft::wire {

using Block [[gnu::vector_size(16)]] = long long;

#ifdef __x86_64__

/// Marks a function that multiplies. Call it only if can_multiply().
#define WEFT_CARRYLESS gnu::target("pclmul")

inline bool can_multiply() { return __builtin_cpu_supports("pclmul"); }

/// The product of the first halves of two blocks, or with `Half` 1 of the second halves.
template <int Half> [[WEFT_CARRYLESS]] Block multiply(Block a, Block b) {
    return _mm_clmulepi64_si128(a, b, Half * 0x11);
}

#else

#define WEFT_CARRYLESS gnu::target("+crypto")

inline bool can_multiply() {
    static const bool has_pmull = (getauxval(AT_HWCAP) & HWCAP_PMULL) != 0;
    return has_pmull;
}

template <int Half> [[WEFT_CARRYLESS]] Block multiply(Block a, Block b) {
    return __builtin_bit_cast(Block, vmull_p64(a[Half], b[Half]));
}

#endif

} // namespace weft::wire
