// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/crc.hpp"

#include "wire/headers.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <immintrin.h>
#include <libdeflate.h>

namespace weft::wire {
namespace {

template <class Header> Header take_header(std::span<const std::byte>& packet) {
    Header header;
    std::ranges::copy(packet.first(Header::size), header.bytes().begin());
    packet = packet.subspan(Header::size);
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

/// No library has this polynomial in vectors. So the packet is folded, 64 bytes at a time, into 16
/// bytes that leave the same remainder, and only those go through a table.
[[gnu::target("pclmul")]] uint16_t variant_crc(std::span<const std::byte> packet) {
    constexpr size_t stride = 64;
    if (packet.size() < stride) {
        return boost::crc<16, variant_polynomial, 0xffff, 0xffff, true, true>(packet.data(),
                                                                              packet.size());
    }
    const auto* blocks = reinterpret_cast<const __m128i_u*>(packet.data());
    __m128i a = blocks[0] ^ __m128i { 0xffff, 0 };
    __m128i b = blocks[1];
    __m128i c = blocks[2];
    __m128i d = blocks[3];
    for (packet = packet.subspan(stride); packet.size() >= stride;
         packet = packet.subspan(stride)) {
        blocks += 4;
        a = fold<512>(a) ^ blocks[0];
        b = fold<512>(b) ^ blocks[1];
        c = fold<512>(c) ^ blocks[2];
        d = fold<512>(d) ^ blocks[3];
    }
    d ^= fold<384>(a) ^ fold<256>(b) ^ fold<128>(c);
    for (blocks += 4; packet.size() >= sizeof d; packet = packet.subspan(sizeof d)) {
        d = fold<128>(d) ^ *blocks++;
    }
    boost::crc_optimal<16, variant_polynomial, 0, 0xffff, true, true> crc;
    crc.process_bytes(&d, sizeof d);
    crc.process_bytes(packet.data(), packet.size());
    return crc.checksum();
}

} // namespace weft::wire
