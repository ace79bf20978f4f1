// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/frame.hpp"

#include "wire/crc.hpp"
#include "wire/roce.hpp"

namespace weft::wire {

Frame::Frame(const Headers& headers, const Payload& payload)
    : is_ethernet_(headers.framing() != Framing::infiniband) {
    if (is_ethernet_) {
        headers.framing() == Framing::roce ? append_roce(headers, payload) : append(payload);
        append_crc(frame_check_sequence(bytes()));
        return;
    }
    append(headers.lrh.bytes());
    if (headers.has_grh()) {
        append(headers.grh.bytes());
    }
    append_transport(headers, payload);
    append_crc(invariant_crc(bytes()));
    append_crc(variant_crc(bytes()));
}

bool Frame::passes_crcs() const {
    if (is_ethernet_) {
        return boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(
                   &bytes_[size_ - fcs_size])) == frame_check_sequence(without_fcs());
    }
    const auto lrh = Lrh::read(bytes());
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

void Frame::append(const Payload& payload) {
    payload.read(0, std::span{bytes_}.subspan(size_, payload.size()));
    size_ += payload.size();
}

void Frame::append_transport(const Headers& headers, const Payload& payload) {
    constexpr std::array<std::byte, 3> padding{};
    append(headers.bth.bytes());
    Headers::for_each_extension(headers, [this](const auto& header) { append(header.bytes()); });
    append(payload);
    append(std::span{padding}.first(headers.bth.get(Bth::pad)));
}

void Frame::append_roce(const Headers& headers, const Payload& payload) {
    const Ethernet& ethernet = headers.ethernet;
    append(ethernet.bytes().first(ethernet.size_on_wire() - sizeof(EtherType)));
    append(ethernet.bytes().subspan(addresses_size + 4, sizeof(EtherType)));
    const size_t ip_start = size_;
    if (ethernet.get(Ethernet::type) == EtherType::ipv4) {
        append(as_ipv4(headers.grh).bytes());
    } else {
        append(headers.grh.bytes());
    }
    Udp udp;
    udp.set(Udp::source, ethernet.get(Ethernet::entropy));
    udp.set(Udp::destination, Udp::roce_port);
    udp.set(Udp::length, headers.grh.get(Grh::payload_length));
    append(udp.bytes());
    append_transport(headers, payload);
    append_crc(roce_invariant_crc(bytes().subspan(ip_start)));
}

/// Unlike every other field, a CRC goes least significant byte first.
template <class Crc> void Frame::append_crc(Crc crc) {
    boost::endian::native_to_little_inplace(crc);
    append(as_bytes(std::span{&crc, 1}));
}

} // namespace weft::wire
