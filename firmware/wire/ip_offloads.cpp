// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "wire/ip_offloads.hpp"

#include <optional>

namespace weft::wire {
namespace {

struct Tcp : Layout<Tcp, 20> {
    static constexpr Field<uint32_t, 32, 32> sequence{};
    static constexpr Field<unsigned, 96, 4> words{};
    static constexpr Field<bool, 104, 1> window_reduced{};
    static constexpr Field<bool, 108, 1> push{};
    static constexpr Field<bool, 111, 1> finish{};
    static constexpr Field<unsigned, 128, 16> checksum{};
};

/// Where the parts of an IPv4 packet are, in a datagram.
struct IpPacket {
    Ipv4 header;
    size_t transport = 0; ///< the offset of what follows the header's options
    size_t end = 0;       ///< as the header has it

    static std::optional<IpPacket> in(std::span<const std::byte> datagram) {
        if (datagram.size() < IpoibHeader::size + Ipv4::size || !carries_ipv4(datagram)) {
            return std::nullopt;
        }
        const auto header = Ipv4::read(datagram.subspan(IpoibHeader::size));
        const IpPacket packet{header, IpoibHeader::size + (4 * header.get(Ipv4::words)),
                              IpoibHeader::size + header.get(Ipv4::length)};
        const bool is_sound = header.get(Ipv4::version) == 4 &&
                              4 * header.get(Ipv4::words) >= Ipv4::size &&
                              packet.transport <= datagram.size();
        return is_sound ? std::optional{packet} : std::nullopt;
    }

    [[nodiscard]] bool is_tcp() const { return header.get(Ipv4::protocol) == tcp_protocol; }

    /// Whether a datagram of that size holds all of a TCP or UDP packet.
    [[nodiscard]] bool has_checksum(size_t size) const {
        return (is_tcp() || header.get(Ipv4::protocol) == udp_protocol) &&
               header.get(Ipv4::fragment) == 0 && end <= size &&
               end >= transport + (is_tcp() ? Tcp::size : Udp::size);
    }

    [[nodiscard]] uint16_t header_sum(std::span<const std::byte> datagram) const {
        return add_up(datagram.first(transport).subspan(IpoibHeader::size));
    }

    /// With the pseudo-header.
    [[nodiscard]] uint16_t transport_sum(std::span<const std::byte> datagram) const {
        const uint64_t pseudo_header = uint64_t{header.get(Ipv4::source)} +
                                       header.get(Ipv4::destination) + header.get(Ipv4::protocol) +
                                       (end - transport);
        return add_up(datagram.first(end).subspan(transport), pseudo_header % UINT16_MAX);
    }
};

template <class Header> Header& header_at(std::span<std::byte> datagram, size_t offset) {
    return *reinterpret_cast<Header*>(&datagram[offset]);
}

} // namespace

bool carries_ipv4(std::span<const std::byte> datagram) {
    return IpoibHeader::read(datagram).get(IpoibHeader::type) == EtherType::ipv4;
}

void set_ip_checksums(std::span<std::byte> datagram) {
    const std::optional<IpPacket> packet = IpPacket::in(datagram);
    if (!packet) {
        return;
    }
    auto& ip = header_at<Ipv4>(datagram, IpoibHeader::size);
    ip.set(Ipv4::checksum, 0);
    ip.set(Ipv4::checksum, UINT16_MAX - packet->header_sum(datagram));
    if (!packet->has_checksum(datagram.size())) {
        return;
    }
    if (packet->is_tcp()) {
        auto& tcp = header_at<Tcp>(datagram, packet->transport);
        tcp.set(Tcp::checksum, 0);
        tcp.set(Tcp::checksum, UINT16_MAX - packet->transport_sum(datagram));
    } else { // for UDP, zero would say that there is no checksum
        auto& udp = header_at<Udp>(datagram, packet->transport);
        udp.set(Udp::checksum, 0);
        const uint16_t sum = packet->transport_sum(datagram);
        udp.set(Udp::checksum, sum == UINT16_MAX ? sum : UINT16_MAX - sum);
    }
}

bool has_right_ip_checksums(std::span<const std::byte> datagram) {
    const std::optional<IpPacket> packet = IpPacket::in(datagram);
    return packet && packet->has_checksum(datagram.size()) &&
           packet->header_sum(datagram) == UINT16_MAX &&
           packet->transport_sum(datagram) == UINT16_MAX;
}

bool are_tcp_headers(std::span<const std::byte> headers) {
    const std::optional<IpPacket> packet = IpPacket::in(headers);
    return packet && packet->is_tcp() && headers.size() >= packet->transport + Tcp::size &&
           headers.size() ==
               packet->transport +
                   (4 * Tcp::read(headers.subspan(packet->transport)).get(Tcp::words));
}

void finish_segment(std::span<std::byte> datagram, Cut cut) {
    auto& ip = header_at<Ipv4>(datagram, IpoibHeader::size);
    ip.set(Ipv4::length, datagram.size() - IpoibHeader::size);
    ip.set(Ipv4::identification, (ip.get(Ipv4::identification) + cut.index) & UINT16_MAX);
    auto& tcp = header_at<Tcp>(datagram, IpoibHeader::size + (4 * ip.get(Ipv4::words)));
    tcp.set(Tcp::sequence, tcp.get(Tcp::sequence) + cut.offset);
    tcp.set(Tcp::window_reduced, tcp.get(Tcp::window_reduced) && cut.index == 0);
    tcp.set(Tcp::push, tcp.get(Tcp::push) && cut.is_last);
    tcp.set(Tcp::finish, tcp.get(Tcp::finish) && cut.is_last);
    set_ip_checksums(datagram);
}

} // namespace weft::wire
