// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/crc.hpp"

#include "wire/carryless.hpp"
#include "wire/headers.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <cstring>
#include <libdeflate.h>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weft::wire {
namespace {

const std::byte* take(std::span<const std::byte>& packet, size_t size) {
    return std::exchange(packet, packet.subspan(size)).data();
}

template <class Header> Header take_header(std::span<const std::byte>& packet) {
    return Header::read({take(packet, Header::size), Header::size});
}

/// Ethernet's CRC-32, with ones in place of the fields that may change on the way.
class InvariantCrc {
  public:
    void add(std::span<const std::byte> bytes) {
        crc_ = libdeflate_crc32(crc_, bytes.data(), bytes.size());
    }

    /// Adds all ones in place of the LRH, which a router replaces and RoCE does not have.
    void add_any_lrh() {
        constexpr uint64_t ones = ~uint64_t{0};
        add(as_bytes(std::span{&ones, 1}));
    }

    void add(Grh grh) {
        grh.set(Grh::traffic_class, ~0U);
        grh.set(Grh::flow_label, ~0U);
        grh.set(Grh::hop_limit, ~0U);
        add(grh.bytes());
    }

    /// Adds `transport`, which is the packet from the BTH on, and returns the CRC.
    uint32_t finish(std::span<const std::byte> transport) {
        auto bth = take_header<Bth>(transport);
        bth.set(Bth::congestion, ~0U);
        add(bth.bytes());
        add(transport);
        return crc_;
    }

  private:
    uint32_t crc_ = 0;
};

constexpr unsigned variant_polynomial = 0x100b;

/// x^exponent modulo the polynomial, with the highest term in the lowest bit as on the wire.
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

/// Multiplies a block by x^Bits modulo the polynomial, to fold it into the block `Bits` later. The
/// exponents are one less because multiplying bit-reflected values adds a factor of x.
template <unsigned Bits> [[WEFT_CARRYLESS]] Block fold(Block block) {
    constexpr Block powers{power_of_x(Bits + 63), power_of_x(Bits - 1)};
    return multiply<0>(block, powers) ^ multiply<1>(block, powers);
}

/// Folds a block's first 8 bytes into its last 8. After two calls the first 8 are zero.
[[WEFT_CARRYLESS]] Block halve(Block block) {
    return multiply<0>(block, Block{power_of_x(63), 0}) ^ Block { 0, block[1] };
}

constexpr size_t stride = 64;
using Folded = std::array<Block, 4>;

#ifdef __x86_64__

template <unsigned Bits> [[gnu::target("avx512f,vpclmulqdq")]] __m512i fold(__m512i blocks) {
    const __m512i powers = _mm512_set4_epi64(power_of_x(Bits - 1), power_of_x(Bits + 63),
                                             power_of_x(Bits - 1), power_of_x(Bits + 63));
    return _mm512_clmulepi64_epi128(blocks, powers, 0x00) ^
           _mm512_clmulepi64_epi128(blocks, powers, 0x11);
}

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

#endif

/// No library has a SIMD version of this CRC. So the packet is folded, 64 bytes at a time, into 8
/// bytes with the same remainder, and only those and the packet's tail go through a table.
[[WEFT_CARRYLESS]] uint16_t folded_variant_crc(std::span<const std::byte> packet) {
    const auto block = [&packet] {
        Block next{};
        std::memcpy(&next, take(packet, sizeof next), sizeof next);
        return next;
    };
    Folded folded{block() ^ Block{0xffff, 0}, block(), block(), block()};
#ifdef __x86_64__
    if (packet.size() >= 3 * stride && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("vpclmulqdq")) {
        fold_widely(folded, packet);
    }
#endif
    while (packet.size() >= stride) {
        for (Block& each : folded) {
            each = fold<512>(each) ^ block();
        }
    }
    Block d = folded[3] ^ fold<384>(folded[0]) ^ fold<256>(folded[1]) ^ fold<128>(folded[2]);
    while (packet.size() >= sizeof d) {
        d = fold<128>(d) ^ block();
    }
    const uint64_t last = halve(halve(d))[1];
    boost::crc_optimal<16, variant_polynomial, 0, 0xffff, true, true> crc;
    crc.process_bytes(&last, sizeof last);
    crc.process_bytes(packet.data(), packet.size());
    return crc.checksum();
}

} // namespace

uint32_t invariant_crc(std::span<const std::byte> packet) {
    InvariantCrc crc;
    auto lrh = take_header<Lrh>(packet);
    if (lrh.get(Lrh::next_header) == NextHeader::grh) {
        crc.add_any_lrh();
        crc.add(take_header<Grh>(packet));
    } else {
        lrh.set(Lrh::vl, ~0U);
        crc.add(lrh.bytes());
    }
    return crc.finish(packet);
}

uint32_t roce_invariant_crc(std::span<const std::byte> packet) {
    InvariantCrc crc;
    crc.add_any_lrh();
    if (Ipv4::read(packet).get(Ipv4::version) == Grh::ip_version) {
        crc.add(take_header<Grh>(packet));
    } else {
        auto ip = take_header<Ipv4>(packet);
        ip.set(Ipv4::traffic_class, ~0U);
        ip.set(Ipv4::hop_limit, ~0U);
        ip.set(Ipv4::checksum, ~0U);
        crc.add(ip.bytes());
    }
    auto udp = take_header<Udp>(packet);
    udp.set(Udp::checksum, ~0U);
    crc.add(udp.bytes());
    return crc.finish(packet);
}

uint32_t frame_check_sequence(std::span<const std::byte> frame) {
    return libdeflate_crc32(0, frame.data(), frame.size());
}

uint16_t variant_crc(std::span<const std::byte> packet) {
    return packet.size() >= stride && can_multiply()
               ? folded_variant_crc(packet)
               : boost::crc<16, variant_polynomial, 0xffff, 0xffff, true, true>(packet.data(),
                                                                                packet.size());
}

} // namespace weft::wire
