// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The headers that carry InfiniBand's transport over Ethernet, as RoCEv2:
//
//     Ethernet [VLAN tag] IPv4|IPv6 UDP BTH [extension headers] [payload, padded] ICRC FCS
//
// The IPv6 header has the same format as the GRH, so it has no layout of its own.
#pragma once

#include "wire/checksum.hpp"
#include "wire/layout.hpp"
#include "wire/types.hpp"

#include <boost/endian/conversion.hpp>

namespace weft {

/// An Ethernet address, in the low 48 bits.
enum class Mac : uint64_t {
    flow_control = 0x0180'c200'0001, ///< for pause frames; switches never forward it
    broadcast = 0xffff'ffff'ffff,
};

constexpr bool is_multicast(Mac mac) { return (raw(mac) >> 40 & 1) != 0; }

/// A port's factory MAC address: locally administered, and derived from its GUID.
constexpr Mac mac_of(Guid port) { return Mac{uint64_t{0x06} << 40 | (raw(port) & 0xff'ffff'ffff)}; }

/// On Ethernet a GID is an IP address. An IPv4 address is written ::ffff:a.b.c.d.
constexpr Gid gid_of_ipv4(uint32_t address) { return {0, uint64_t{0xffff} << 32 | address}; }
constexpr bool is_ipv4(Gid gid) { return gid == gid_of_ipv4(static_cast<uint32_t>(gid.id)); }

namespace wire {

enum class EtherType : uint16_t {
    ipv4 = 0x0800,
    arp = 0x0806,
    vlan = 0x8100,
    ipv6 = 0x86dd,
    control = 0x8808
};

/// The size of a jumbo frame, from the destination address to the payload's end, with a VLAN tag.
constexpr uint32_t largest_frame = 9216;
constexpr uint32_t addresses_size = 12;
constexpr uint32_t fcs_size = 4;
/// The preamble and the inter-frame gap, in bytes.
constexpr uint32_t frame_gap = 20;

/// The fields of a frame that switches and HCAs use. The first 12 bytes are as on the wire.
struct Ethernet : Layout<Ethernet, 20> {
    static constexpr Field<uint32_t, 0, 32> destination_high{};
    static constexpr Field<uint32_t, 32, 16> destination_low{};
    static constexpr Field<uint32_t, 48, 16> source_high{};
    static constexpr Field<uint32_t, 64, 32> source_low{};
    // The VLAN tag, which goes on the wire only if tag_type is EtherType::vlan.
    static constexpr Field<EtherType, 96, 16> tag_type{};
    static constexpr Field<unsigned, 112, 3> priority{};
    static constexpr Field<unsigned, 116, 12> vlan{};
    static constexpr Field<EtherType, 128, 16> type{};
    /// The UDP or TCP source port, which tells a pair of hosts' flows apart.
    static constexpr Field<uint16_t, 144, 16> entropy{};

    [[nodiscard]] Mac destination() const {
        return Mac{uint64_t{get(destination_high)} << 16 | get(destination_low)};
    }
    [[nodiscard]] Mac source() const {
        return Mac{uint64_t{get(source_high)} << 32 | get(source_low)};
    }
    void set_macs(Mac from, Mac to) {
        set(destination_high, static_cast<uint32_t>(raw(to) >> 16));
        set(destination_low, static_cast<uint32_t>(raw(to)));
        set(source_high, static_cast<uint32_t>(raw(from) >> 32));
        set(source_low, static_cast<uint32_t>(raw(from)));
    }
    [[nodiscard]] bool is_tagged() const { return get(tag_type) == EtherType::vlan; }
    [[nodiscard]] uint32_t size_on_wire() const { return addresses_size + (is_tagged() ? 6 : 2); }
};

/// The low two bits of IP's traffic class: explicit congestion notification.
enum Ecn : uint8_t { not_capable = 0, capable = 2, congested = 3, ecn_mask = 3 };

/// An untagged frame's priority is the top three bits of its IP traffic class.
constexpr unsigned priority_of_class(unsigned traffic_class) { return traffic_class >> 5; }

constexpr unsigned tcp_protocol = 6;
constexpr unsigned udp_protocol = 17;

struct Ipv4 : Layout<Ipv4, 20> {
    static constexpr Field<unsigned, 0, 4> version{};
    static constexpr Field<unsigned, 4, 4> words{};
    static constexpr Field<unsigned, 8, 8> traffic_class{};
    static constexpr Field<unsigned, 16, 16> length{};
    static constexpr Field<unsigned, 32, 16> identification{};
    static constexpr Field<bool, 49, 1> keep_whole{};
    static constexpr Field<unsigned, 50, 14> fragment{}; ///< the MF flag and the offset
    static constexpr Field<unsigned, 64, 8> hop_limit{};
    static constexpr Field<unsigned, 72, 8> protocol{};
    static constexpr Field<unsigned, 80, 16> checksum{};
    static constexpr Field<uint32_t, 96, 32> source{};
    static constexpr Field<uint32_t, 128, 32> destination{};

    /// What the checksum should be.
    [[nodiscard]] unsigned sum() const {
        return UINT16_MAX - add_up(bytes(), UINT16_MAX - get(checksum));
    }
};

struct Udp : Layout<Udp, 8> {
    static constexpr Field<uint16_t, 0, 16> source{};
    static constexpr Field<uint16_t, 16, 16> destination{};
    static constexpr Field<unsigned, 32, 16> length{};
    static constexpr Field<unsigned, 48, 16> checksum{}; ///< zero: the ICRC covers the packet

    static constexpr uint16_t roce_port = 4791;
};

/// Priority flow control (IEEE 802.1Qbb): the whole of a frame that asks a neighbour to pause.
struct PauseFrame : Layout<PauseFrame, 60> {
    static constexpr Field<EtherType, 96, 16> type{};
    static constexpr Field<unsigned, 112, 16> opcode{};
    static constexpr Field<unsigned, 136, 8> priorities{}; ///< which pause times are valid

    static constexpr unsigned by_priority = 0x0101;
    static constexpr unsigned bits_in_a_quantum = 512;

    /// The pause time for one priority, in quanta of 512 bit times; 0 ends a pause.
    [[nodiscard]] uint16_t quanta(unsigned priority) const {
        return boost::endian::load_big_u16(
            reinterpret_cast<const uint8_t*>(&bytes()[18 + (2 * priority)]));
    }
    void set_quanta(unsigned priority, uint16_t count) {
        boost::endian::store_big_u16(reinterpret_cast<uint8_t*>(&bytes()[18 + (2 * priority)]),
                                     count);
    }
};

} // namespace wire
} // namespace weft
