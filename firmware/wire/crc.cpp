// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/crc.hpp"

#include "wire/headers.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <immintrin.h>
#include <libdeflate.h>
#include <utility>

namespace weft::wire {
namespace {

const std::byte* take(std::span<const std::byte>& packet, size_t size) {
    return std::exchange(packet, packet.subspan(size)).data();
}

template <class Header> Header take_header(std::span<const std::byte>& packet) {
    Header header;
    std::copy_n(take(packet, Header::size), Header::size, header.bytes().begin());
    return header;
}

constexpr unsigned variant_polynomial = 0x100b;

/// x to that power, modulo the polynomial, with the highest term in the lowest bit as on the wire.
consteval int64_t power_of_x(unsigned exponent) {
    unsigned remainder = 1;
    for (; exponent != 0; --exponent) {
        remainder = (remainder << 1 & 0xffff) ^ (remainder >> 15 != 0 ? variant_polynomial : 0);
    }
    uint64_t reflected = 0;
    for (unsigned term = 0; term < 16; ++term) {
        reflected |= uint64_t{remainder >> term & 1} << (63 - term);
    }
    return static_cast<int64_t>(reflected);
}

/// What a block is worth that many bits further on. Multiplying reflected values adds one power.
template <unsigned Bits> [[gnu::target("pclmul")]] __m128i fold(__m128i block) {
    constexpr __m128i powers{power_of_x(Bits + 63), power_of_x(Bits - 1)};
    return _mm_clmulepi64_si128(block, powers, 0x00) ^ _mm_clmulepi64_si128(block, powers, 0x11);
}

template <unsigned Bits> [[gnu::target("avx512f,vpclmulqdq")]] __m512i fold(__m512i blocks) {
    const __m512i powers = _mm512_set4_epi64(power_of_x(Bits - 1), power_of_x(Bits + 63),
                                             power_of_x(Bits - 1), power_of_x(Bits + 63));
    return _mm512_clmulepi64_epi128(blocks, powers, 0x00) ^
           _mm512_clmulepi64_epi128(blocks, powers, 0x11);
}

/// Folds the first half of a block into the second. Twice leaves nothing in the first.
[[gnu::target("pclmul")]] __m128i halve(__m128i block) {
    constexpr __m128i power{power_of_x(63), 0};
    return _mm_clmulepi64_si128(block, power, 0x00) ^ __m128i { 0, block[1] };
}

constexpr size_t stride = 64;
using Block [[gnu::vector_size(16)]] = long long;
using Folded = std::array<Block, 4>;

/// Folds most of `rest` into `folded`, four strides at a time.
[[gnu::target("avx512f,vpclmulqdq")]] void fold_widely(Folded& folded,
                                                       std::span<const std::byte>& rest) {
    __m512i a = _mm512_loadu_si512(folded.data());
    __m512i b = _mm512_loadu_si512(take(rest, stride));
    __m512i c = _mm512_loadu_si512(take(rest, stride));
    __m512i d = _mm512_loadu_si512(take(rest, stride));
    while (rest.size() >= 4 * stride) {
        a = fold<2048>(a) ^ _mm512_loadu_si512(take(rest, stride));
        b = fold<2048>(b) ^ _mm512_loadu_si512(take(rest, stride));
        c = fold<2048>(c) ^ _mm512_loadu_si512(take(rest, stride));
        d = fold<2048>(d) ^ _mm512_loadu_si512(take(rest, stride));
    }
    _mm512_storeu_si512(folded.data(), d ^ fold<1536>(a) ^ fold<1024>(b) ^ fold<512>(c));
}

} // namespace

/// Ethernet's CRC-32, with ones in place of the fields that may change on the way.
uint32_t invariant_crc(std::span<const std::byte> packet) {
    uint32_t crc = 0;
    const auto add = [&crc](std::span<const std::byte> bytes) {
        crc = libdeflate_crc32(crc, bytes.data(), bytes.size());
    };
    auto lrh = take_header<Lrh>(packet);
    if (lrh.get(Lrh::next_header) == NextHeader::grh) {
        std::ranges::fill(lrh.bytes(), std::byte{0xff}); // a router replaces all of it
        auto grh = take_header<Grh>(packet);
        grh.set(Grh::traffic_class, ~0U);
        grh.set(Grh::flow_label, ~0U);
        grh.set(Grh::hop_limit, ~0U);
        add(lrh.bytes());
        add(grh.bytes());
    } else {
        lrh.set(Lrh::vl, ~0U);
        add(lrh.bytes());
    }
    auto bth = take_header<Bth>(packet);
    bth.set(Bth::congestion, ~0U);
    add(bth.bytes());
    add(packet);
    return crc;
}

/// No library has this polynomial in vectors. So the packet is folded, 64 bytes at a time, into 8
/// bytes that leave the same remainder, and only those go through a table.
[[gnu::target("pclmul")]] uint16_t variant_crc(std::span<const std::byte> packet) {
    if (packet.size() < stride) {
        return boost::crc<16, variant_polynomial, 0xffff, 0xffff, true, true>(packet.data(),
                                                                              packet.size());
    }
    const auto block = [&packet] {
        return _mm_loadu_si128(reinterpret_cast<const __m128i*>(take(packet, sizeof(Block))));
    };
    Folded folded{block() ^ __m128i{0xffff, 0}, block(), block(), block()};
    if (packet.size() >= 3 * stride && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("vpclmulqdq")) {
        fold_widely(folded, packet);
    }
    while (packet.size() >= stride) {
        for (Block& each : folded) {
            each = fold<512>(each) ^ block();
        }
    }
    __m128i d = folded[3] ^ fold<384>(folded[0]) ^ fold<256>(folded[1]) ^ fold<128>(folded[2]);
    while (packet.size() >= sizeof d) {
        d = fold<128>(d) ^ block();
    }
    const uint64_t last = halve(halve(d))[1];
    boost::crc_optimal<16, variant_polynomial, 0, 0xffff, true, true> crc;
    crc.process_bytes(&last, sizeof last);
    crc.process_bytes(packet.data(), packet.size());
    return crc.checksum();
}

} // namespace weft::wire
