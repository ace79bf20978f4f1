// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/crc.hpp"

#include "wire/headers.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <libdeflate.h>

namespace weft::wire {
namespace {

template <class Header> Header take_header(std::span<const std::byte>& packet) {
    Header header;
    std::ranges::copy(packet.first(Header::size), header.bytes().begin());
    packet = packet.subspan(Header::size);
    return header;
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

uint16_t variant_crc(std::span<const std::byte> packet) {
    return boost::crc<16, 0x100b, 0xffff, 0xffff, true, true>(packet.data(), packet.size());
}

} // namespace weft::wire
