// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/aggregation/arithmetic.hpp"

#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#define WEFT_HALVES gnu::target("f16c")
#else
#include <arm_neon.h>
#define WEFT_HALVES
#endif

namespace weft::switching {
namespace {

using wire::reduction::Operator;
using wire::reduction::Type;

template <class Number, size_t Bytes = 16> struct VectorOf {
    using Type [[gnu::vector_size(Bytes)]] = Number;
};
template <class Number, size_t Bytes = 16> using Vector = VectorOf<Number, Bytes>::Type;

// Each format says how a vector of two or four numbers is stored, and widened for arithmetic.

template <class Number> struct Native {
    using Stored = Vector<Number>;
    static Stored widen(Stored stored) { return stored; }
    static Stored narrow(Stored computed) { return computed; }
};

struct Half {
#ifdef __x86_64__
    using Stored = long long;
    [[WEFT_HALVES]] static Vector<float> widen(Stored stored) {
        return _mm_cvtph_ps(__m128i{stored, 0});
    }
    [[WEFT_HALVES]] static Stored narrow(Vector<float> computed) {
        return _mm_cvtps_ph(computed, _MM_FROUND_TO_NEAREST_INT)[0];
    }
#else
    using Stored = float16x4_t;
    static Vector<float> widen(Stored stored) { return vcvt_f32_f16(stored); }
    static Stored narrow(Vector<float> computed) { return vcvt_f16_f32(computed); }
#endif
};

/// bfloat16: the upper half of a float. A NaN that arithmetic produces has its lower half clear, so
/// it stays a NaN when rounded.
struct Brain {
    using Stored = Vector<uint16_t, 8>;
    static Vector<float> widen(Stored stored) {
        return std::bit_cast<Vector<float>>(__builtin_convertvector(stored, Vector<uint32_t>)
                                            << 16);
    }
    static Stored narrow(Vector<float> computed) {
        const auto bits = std::bit_cast<Vector<uint32_t>>(computed);
        return __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, Stored);
    }
};

template <class Format, class Combine>
void fold_with(Combine combine, std::span<std::byte> into, std::span<const std::byte> from) {
    using Stored = Format::Stored;
    const auto step = [&](size_t at, size_t size) {
        Stored a{};
        Stored b{};
        std::memcpy(&a, &into[at], size);
        std::memcpy(&b, &from[at], size);
        a = Format::narrow(combine(Format::widen(a), Format::widen(b)));
        std::memcpy(&into[at], &a, size);
    };
    size_t at = 0;
    for (; at + sizeof(Stored) <= into.size(); at += sizeof(Stored)) {
        step(at, sizeof(Stored));
    }
    if (at != into.size()) {
        step(at, into.size() - at);
    }
}

/// Sums use the format `Summed`, which is unsigned for integers so that overflow wraps.
template <class Format, class Summed = Format>
void fold_as(Operator op, std::span<std::byte> into, std::span<const std::byte> from) {
    if (op == Operator::sum) {
        fold_with<Summed>([](auto a, auto b) { return a + b; }, into, from);
    } else if (op == Operator::minimum) {
        fold_with<Format>([](auto a, auto b) { return b < a ? b : a; }, into, from);
    } else {
        fold_with<Format>([](auto a, auto b) { return b > a ? b : a; }, into, from);
    }
}

[[WEFT_HALVES, gnu::flatten]] void fold_halves(Operator op, std::span<std::byte> into,
                                               std::span<const std::byte> from) {
    fold_as<Half>(op, into, from);
}

} // namespace

void fold(Operator op, Type type, std::span<std::byte> into, std::span<const std::byte> from) {
    constexpr std::array by_type{fold_as<Native<int32_t>, Native<uint32_t>>,
                                 fold_as<Native<uint32_t>>,
                                 fold_as<Native<int64_t>, Native<uint64_t>>,
                                 fold_as<Native<uint64_t>>,
                                 fold_as<Native<float>>,
                                 fold_as<Native<double>>,
                                 fold_halves,
                                 fold_as<Brain>};
    by_type[raw(type)](op, into, from);
}

} // namespace weft::switching
