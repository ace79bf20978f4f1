// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/discovery.hpp"

#include "hca/addresses.hpp"
#include "wire/headers.hpp"

namespace weft::kernel {
namespace {

using boost::endian::load_big_u16;
using boost::endian::load_big_u32;

/// The link and IP addresses of the sender follow, and then those of the target.
struct Arp : wire::Layout<Arp, 8> {
    enum Hardware : uint16_t { ethernet = 1, infiniband = 32 };
    enum Operation : uint16_t { request = 1, reply };

    static constexpr Field<Hardware, 0, 16> hardware{};
    static constexpr Field<wire::EtherType, 16, 16> protocol{};
    static constexpr Field<size_t, 32, 8> link_size{};
    static constexpr Field<size_t, 40, 8> ip_size{};
    static constexpr Field<Operation, 48, 16> operation{};
};

/// An ICMPv6 message. Options follow, each with a type, and a length in units of 8 bytes.
struct NeighborMessage : wire::Layout<NeighborMessage, 24> {
    enum Type : uint8_t { solicitation = 135, advertisement };
    enum Option : uint8_t { source_address = 1, target_address };

    static constexpr Field<Type, 0, 8> type{};
    static constexpr Field<uint16_t, 16, 16> checksum{};
    static constexpr Field<bool, 33, 1> solicited{};
    static constexpr Field<bool, 34, 1> overrides{};
    static constexpr GidField<64> target{};
};

constexpr unsigned icmpv6 = 58;

/// A link address is at the end of its option.
constexpr size_t option_size(size_t address_size) { return (address_size + 2 + 7) / 8 * 8; }

std::span<const uint8_t> octets(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

std::optional<Discovery> read_arp(std::span<const std::byte> packet, size_t size) {
    if (packet.size() < Arp::size + (2 * (size + 4))) {
        return std::nullopt;
    }
    const Arp header = Arp::read(packet);
    if (header.get(Arp::protocol) != wire::EtherType::ipv4 || header.get(Arp::link_size) != size) {
        return std::nullopt;
    }
    const std::span rest = octets(packet.subspan(Arp::size));
    return Discovery{header.get(Arp::operation) == Arp::request,
                     gid_of_ipv4(load_big_u32(&rest[size])),
                     gid_of_ipv4(load_big_u32(&rest[(2 * size) + 4])),
                     {rest.data(), &rest[size]}};
}

std::optional<Discovery> read_neighbor_message(std::span<const std::byte> packet, size_t size) {
    using wire::Grh;
    if (packet.size() < Grh::size + NeighborMessage::size) {
        return std::nullopt;
    }
    const Grh header = Grh::read(packet);
    const auto message = NeighborMessage::read(packet.subspan(Grh::size));
    const bool is_request = message.get(NeighborMessage::type) == NeighborMessage::solicitation;
    if (header.get(Grh::next_header) != icmpv6 ||
        (!is_request && message.get(NeighborMessage::type) != NeighborMessage::advertisement)) {
        return std::nullopt;
    }
    const Gid subject = message.get(NeighborMessage::target);
    Discovery result{is_request, is_request ? header.sgid() : subject,
                     is_request ? subject : header.dgid()};
    for (std::span rest = octets(packet.subspan(Grh::size + NeighborMessage::size));
         rest.size() >= 2 && rest[1] != 0 && rest[1] * size_t{8} <= rest.size();
         rest = rest.subspan(rest[1] * size_t{8})) {
        if (rest[0] <= NeighborMessage::target_address &&
            rest[1] * size_t{8} == option_size(size)) {
            const std::span address = rest.first(option_size(size)).last(size);
            result.address.assign(address.begin(), address.end());
        }
    }
    return result;
}

void add_octets(std::vector<uint8_t>& to, std::span<const uint8_t> more) {
    std::ranges::copy(more, std::back_inserter(to));
}

std::vector<uint8_t> write_arp(const Discovery& message, const LinkAddress& of_target) {
    Arp header;
    header.set(Arp::hardware, message.address.size() == mac_size ? Arp::ethernet : Arp::infiniband);
    header.set(Arp::protocol, wire::EtherType::ipv4);
    header.set(Arp::link_size, message.address.size());
    header.set(Arp::ip_size, 4);
    header.set(Arp::operation, message.is_request ? Arp::request : Arp::reply);
    std::vector<uint8_t> packet;
    add_octets(packet, octets(header.bytes()));
    for (const auto& [link, ip] :
         {std::pair{message.address, message.sender}, {of_target, message.target}}) {
        std::array<uint8_t, 16> bytes{};
        hca::store_gid(bytes, ip);
        add_octets(packet, link);
        add_octets(packet, std::span{bytes}.last(4));
    }
    return packet;
}

std::vector<uint8_t> write_neighbor_message(const Discovery& message) {
    using wire::Grh;
    const size_t option = option_size(message.address.size());
    Grh header;
    header.set(Grh::version, Grh::ip_version);
    header.set(Grh::payload_length, NeighborMessage::size + option);
    header.set(Grh::next_header, icmpv6);
    header.set(Grh::hop_limit, UINT8_MAX);
    header.set_gids(message.sender, message.destination());
    NeighborMessage body;
    body.set(NeighborMessage::type,
             message.is_request ? NeighborMessage::solicitation : NeighborMessage::advertisement);
    body.set(NeighborMessage::solicited, !message.is_request);
    body.set(NeighborMessage::overrides, !message.is_request);
    body.set(NeighborMessage::target, message.is_request ? message.target : message.sender);

    std::vector<uint8_t> packet;
    add_octets(packet, octets(header.bytes()));
    add_octets(packet, octets(body.bytes()));
    packet.push_back(message.is_request ? NeighborMessage::source_address
                                        : NeighborMessage::target_address);
    packet.push_back(option / 8);
    packet.resize(packet.size() + option - 2 - message.address.size());
    add_octets(packet, message.address);

    // The checksum covers the length, the protocol, the two IP addresses and the message.
    const uint16_t sum = wire::add_up(as_bytes(std::span{packet}).subspan(8),
                                      NeighborMessage::size + option + icmpv6);
    boost::endian::store_big_u16(&packet[Grh::size + 2], UINT16_MAX - sum);
    return packet;
}

} // namespace

std::optional<Discovery> Discovery::read(wire::EtherType type, std::span<const std::byte> packet,
                                         size_t address_size) {
    if (type == wire::EtherType::ipv6) {
        return read_neighbor_message(packet, address_size);
    }
    return type == wire::EtherType::arp ? read_arp(packet, address_size) : std::nullopt;
}

Gid Discovery::destination() const {
    if (!is_request) {
        return target;
    }
    return is_ipv4(target) ? ipv4_broadcast : solicited_node_group(target);
}

std::vector<uint8_t> Discovery::write(LinkAddress of_target) const {
    of_target.resize(address.size());
    return is_ipv4(target) ? write_arp(*this, of_target) : write_neighbor_message(*this);
}

} // namespace weft::kernel
