// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/frame.hpp"

#include "wire/crc.hpp"

namespace weft::wire {

Frame::Frame(const Headers& headers, const Payload& payload) {
    append_headers(headers);
    payload.read(0, std::span{bytes_}.subspan(size_, payload.size()));
    size_ += payload.size();
    constexpr std::array<std::byte, 3> padding{};
    append(std::span{padding}.first(headers.bth.get(Bth::pad)));
    append_crc(invariant_crc(bytes()));
    append_crc(variant_crc(bytes()));
}

bool Frame::passes_crcs() const {
    Lrh lrh;
    std::ranges::copy(bytes().first<Lrh::size>(), lrh.bytes().begin());
    if (lrh.get(Lrh::next_header) == NextHeader::grh &&
        size_ < Lrh::size + Grh::size + Bth::size + icrc_size + vcrc_size) {
        return false;
    }
    const auto* end = reinterpret_cast<const unsigned char*>(&bytes_[size_ - vcrc_size]);
    return boost::endian::load_little_u16(end) == variant_crc(bytes().first(size_ - vcrc_size)) &&
           boost::endian::load_little_u32(end - icrc_size) ==
               invariant_crc(bytes().first(size_ - vcrc_size - icrc_size));
}

void Frame::append(std::span<const std::byte> part) {
    std::ranges::copy(part, &bytes_[size_]);
    size_ += part.size();
}

void Frame::append_headers(const Headers& headers) {
    const auto append_if = [this, has = headers.traits()](unsigned traits, const auto& header) {
        if (has(traits)) {
            append(header.bytes());
        }
    };
    append(headers.lrh.bytes());
    if (headers.has_grh()) {
        append(headers.grh.bytes());
    }
    append(headers.bth.bytes());
    append_if(has_deth, headers.deth);
    append_if(has_xrceth, headers.xrceth);
    append_if(has_feth, headers.feth);
    append_if(has_reth, headers.reth);
    append_if(has_atomic_eth, headers.atomic);
    append_if(has_aeth, headers.aeth);
    append_if(has_atomic_ack_eth, headers.atomic_ack);
    append_if(has_immediate | has_ieth, headers.immediate);
}

/// Unlike every other field, a CRC goes least significant byte first.
template <class Crc> void Frame::append_crc(Crc crc) {
    boost::endian::native_to_little_inplace(crc);
    append(as_bytes(std::span{&crc, 1}));
}

} // namespace weft::wire
