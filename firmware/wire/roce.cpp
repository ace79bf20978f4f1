// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/roce.hpp"

#include "wire/crc.hpp"

#include <optional>

namespace weft::wire {
namespace {

using Bytes = std::span<const std::byte>;

EtherType ether_type_at(Bytes frame, size_t offset) {
    return EtherType{boost::endian::load_big_u16(reinterpret_cast<const uint8_t*>(&frame[offset]))};
}

/// An IP header of either version, as a GRH.
struct Ip {
    Grh grh;
    size_t size = Grh::size;
    bool is_sound = true;
};

/// Returns nothing for a non-IP frame, IPv4 options or an IPv4 fragment: RoCE uses none of them.
std::optional<Ip> read_ip(EtherType type, Bytes bytes) {
    if (type == EtherType::ipv6 && bytes.size() >= Grh::size) {
        const auto grh = Grh::read(bytes);
        return Ip{.grh = grh, .is_sound = grh.get(Grh::version) == Grh::ip_version};
    }
    if (type != EtherType::ipv4 || bytes.size() < Ipv4::size) {
        return std::nullopt;
    }
    const auto v4 = Ipv4::read(bytes);
    if (v4.get(Ipv4::words) != Ipv4::size / 4 || v4.get(Ipv4::fragment) != 0) {
        return std::nullopt;
    }
    Ip ip{.size = Ipv4::size,
          .is_sound = v4.get(Ipv4::version) == 4 && v4.get(Ipv4::checksum) == v4.sum() &&
                      v4.get(Ipv4::length) >= Ipv4::size};
    ip.grh.set(Grh::version, Grh::ip_version);
    ip.grh.set(Grh::traffic_class, v4.get(Ipv4::traffic_class));
    ip.grh.set(Grh::payload_length, v4.get(Ipv4::length) - Ipv4::size);
    ip.grh.set(Grh::next_header, v4.get(Ipv4::protocol));
    ip.grh.set(Grh::hop_limit, v4.get(Ipv4::hop_limit));
    ip.grh.set_gids(gid_of_ipv4(v4.get(Ipv4::source)), gid_of_ipv4(v4.get(Ipv4::destination)));
    return ip;
}

/// Sets the CE mark. Returns false, changing nothing, if the packet is not ECN-capable.
template <class Header> bool set_congested(Header& ip) {
    const unsigned traffic_class = ip.get(Header::traffic_class);
    if ((traffic_class & ecn_mask) == not_capable) {
        return false;
    }
    ip.set(Header::traffic_class, traffic_class | congested);
    return true;
}

/// Parses `rest`, which runs from the BTH to just before the ICRC. The payload is not copied.
bool read_transport(Bytes rest, Headers& headers, Payload& payload) {
    headers.bth = Bth::read(rest);
    const size_t overhead =
        transport_header_size[raw(headers.opcode())] + headers.bth.get(Bth::pad);
    if (rest.size() % 4 != 0 || rest.size() < overhead ||
        rest.size() - overhead > Payload::capacity) {
        return false;
    }
    rest = rest.subspan(Bth::size);
    Headers::for_each_extension(headers, [&]<class Header>(Header& header) {
        header = Header::read(rest);
        rest = rest.subspan(Header::size);
    });
    payload.clear();
    return payload.borrow(rest.first(rest.size() - headers.bth.get(Bth::pad)));
}

} // namespace

Ipv4 as_ipv4(const Grh& grh) {
    Ipv4 ip;
    ip.set(Ipv4::version, 4);
    ip.set(Ipv4::words, Ipv4::size / 4);
    ip.set(Ipv4::traffic_class, grh.get(Grh::traffic_class));
    ip.set(Ipv4::length, Ipv4::size + grh.get(Grh::payload_length));
    ip.set(Ipv4::keep_whole, true);
    ip.set(Ipv4::hop_limit, grh.get(Grh::hop_limit));
    ip.set(Ipv4::protocol, udp_protocol);
    ip.set(Ipv4::source, static_cast<uint32_t>(grh.sgid().id));
    ip.set(Ipv4::destination, static_cast<uint32_t>(grh.dgid().id));
    ip.set(Ipv4::checksum, ip.sum());
    return ip;
}

bool classify(Headers& headers, const Payload& frame) {
    std::array<std::byte, Ethernet::size + Grh::size + Udp::size> start{};
    frame.read(0, std::span{start}.first(std::min<size_t>(start.size(), frame.size())));
    headers = {.ethernet = Ethernet::read(start)};
    Ethernet& ethernet = headers.ethernet;
    const size_t size = ethernet.size_on_wire();
    ethernet.set(Ethernet::type, ether_type_at(start, size - sizeof(EtherType)));
    ethernet.set(Ethernet::entropy, 0);
    headers.lrh.set(Lrh::framing, Framing::opaque);
    if (const auto ip = read_ip(ethernet.get(Ethernet::type), Bytes{start}.subspan(size))) {
        headers.lrh.set(Lrh::sl, priority_of_class(ip->grh.get(Grh::traffic_class)));
        if (const unsigned protocol = ip->grh.get(Grh::next_header);
            protocol == udp_protocol || protocol == tcp_protocol) {
            ethernet.set(Ethernet::entropy,
                         Udp::read(Bytes{start}.subspan(size + ip->size)).get(Udp::source));
        }
    }
    if (ethernet.is_tagged()) {
        headers.lrh.set(Lrh::sl, ethernet.get(Ethernet::priority));
    }
    return frame.size() >= size && !is_multicast(ethernet.source());
}

bool mark_congestion(Headers& headers, Payload& payload) {
    if (headers.framing() == Framing::roce) {
        return set_congested(headers.grh);
    }
    const EtherType type = headers.ethernet.get(Ethernet::type);
    const std::span<std::byte> bytes = payload.edit().subspan(headers.ethernet.size_on_wire());
    const std::optional<Ip> ip = read_ip(type, bytes);
    if (!ip || !ip->is_sound) {
        return false;
    }
    Grh grh = ip->grh;
    if (!set_congested(grh)) {
        return false;
    }
    if (type == EtherType::ipv6) {
        std::ranges::copy(grh.bytes(), bytes.begin());
        return true;
    }
    auto v4 = Ipv4::read(bytes);
    set_congested(v4);
    v4.set(Ipv4::checksum, v4.sum());
    std::ranges::copy(v4.bytes(), bytes.begin());
    return true;
}

Parsed parse_roce(Headers& headers, Payload& payload) {
    const Bytes bytes = payload.edit().subspan(headers.ethernet.size_on_wire());
    const std::optional<Ip> ip = read_ip(headers.ethernet.get(Ethernet::type), bytes);
    if (!ip || ip->grh.get(Grh::next_header) != udp_protocol ||
        bytes.size() < ip->size + Udp::size) {
        return Parsed::other;
    }
    const auto udp = Udp::read(bytes.subspan(ip->size));
    if (udp.get(Udp::destination) != Udp::roce_port) {
        return Parsed::other;
    }
    const size_t length = ip->grh.get(Grh::payload_length); // excludes Ethernet's padding
    if (!ip->is_sound || udp.get(Udp::length) != length || ip->size + length > bytes.size() ||
        length < Udp::size + Bth::size + icrc_size) {
        return Parsed::malformed;
    }
    const Bytes covered = bytes.first(ip->size + length - icrc_size);
    if (boost::endian::load_little_u32(reinterpret_cast<const uint8_t*>(&bytes[covered.size()])) !=
        roce_invariant_crc(covered)) {
        return Parsed::bad_icrc;
    }
    if (!read_transport(covered.subspan(ip->size + Udp::size), headers, payload)) {
        return Parsed::malformed;
    }
    headers.grh = ip->grh;
    headers.lrh.set(Lrh::framing, Framing::roce);
    headers.lrh.set(Lrh::next_header, NextHeader::grh);
    return Parsed::roce;
}

} // namespace weft::wire
