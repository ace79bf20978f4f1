// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The headers of an InfiniBand packet, held in their wire format:
//
//     LRH [GRH] BTH [extension headers] [payload, padded to 4 bytes] ICRC VCRC
//
// A RoCE packet uses these headers too, with different framing: its LRH never reaches the wire and
// only holds its priority, and its GRH stands for its IP header.
#pragma once

#include "wire/ethernet.hpp"
#include "wire/opcode.hpp"

namespace weft::wire {

enum class NextHeader : uint8_t { bth = 2, grh = 3 };

/// Stored in the LRH's version field (LVer), which is always 0 on an InfiniBand cable.
enum class Framing : uint8_t {
    infiniband = 0,
    roce = 1,
    opaque = 2, ///< any Ethernet frame, whose bytes are all in the payload
};

/// Local route header: all that a switch reads.
struct Lrh : Layout<Lrh, 8> {
    static constexpr Field<unsigned, 0, 4> vl{};
    static constexpr Field<Framing, 4, 4> framing{};
    static constexpr Field<unsigned, 8, 4> sl{};
    static constexpr Field<NextHeader, 14, 2> next_header{};
    static constexpr Field<Lid, 16, 16> dlid{};
    static constexpr Field<unsigned, 37, 11> words{}; ///< 4-byte words, LRH through ICRC
    static constexpr Field<Lid, 48, 16> slid{};
};

/// Global route header, in the shape of IPv6's: for other subnets and for multicast.
struct Grh : Layout<Grh, 40> {
    static constexpr Field<unsigned, 0, 4> version{};
    static constexpr Field<unsigned, 4, 8> traffic_class{};
    static constexpr Field<uint32_t, 12, 20> flow_label{};
    static constexpr Field<unsigned, 32, 16> payload_length{};
    static constexpr Field<unsigned, 48, 8> next_header{};
    static constexpr Field<unsigned, 56, 8> hop_limit{};
    static constexpr Field<uint64_t, 64, 64> sgid_prefix{};
    static constexpr Field<uint64_t, 128, 64> sgid_id{};
    static constexpr Field<uint64_t, 192, 64> dgid_prefix{};
    static constexpr Field<uint64_t, 256, 64> dgid_id{};

    static constexpr unsigned ip_version = 6;
    static constexpr unsigned bth_follows = 0x1b;

    [[nodiscard]] Gid sgid() const { return {get(sgid_prefix), get(sgid_id)}; }
    [[nodiscard]] Gid dgid() const { return {get(dgid_prefix), get(dgid_id)}; }
    void set_gids(Gid source, Gid destination) {
        set(sgid_prefix, source.prefix);
        set(sgid_id, source.id);
        set(dgid_prefix, destination.prefix);
        set(dgid_id, destination.id);
    }
};

/// Base transport header.
struct Bth : Layout<Bth, 12> {
    static constexpr Field<Opcode, 0, 8> opcode{};
    static constexpr Field<bool, 8, 1> solicited{};
    static constexpr Field<bool, 9, 1> migrated{};
    static constexpr Field<unsigned, 10, 2> pad{};
    static constexpr Field<PKey, 16, 16> pkey{};
    static constexpr Field<unsigned, 32, 8> congestion{}; ///< all the bits that switches may mark
    static constexpr Field<bool, 32, 1> fecn{};           ///< this packet met congestion
    static constexpr Field<bool, 33, 1> becn{};           ///< the reverse flow met congestion
    /// weft's use of a reserved bit: the packet was routed adaptively, and may be out of order.
    static constexpr Field<bool, 39, 1> adaptive{};
    static constexpr Field<Qpn, 40, 24> destination{};
    static constexpr Field<bool, 64, 1> ack_request{};
    static constexpr Field<Psn, 72, 24> psn{};
};

/// Datagram extended transport header.
struct Deth : Layout<Deth, 8> {
    static constexpr Field<QKey, 0, 32> qkey{};
    static constexpr Field<Qpn, 40, 24> source{};
};

/// Names the shared receive queue that an XRC request is for.
struct XrcEth : Layout<XrcEth, 4> {
    static constexpr Field<uint32_t, 8, 24> srqn{};
};

/// Flush extended transport header.
struct Feth : Layout<Feth, 4> {
    static constexpr Field<unsigned, 26, 2> selectivity{};
    static constexpr Field<unsigned, 28, 4> placement{};
};

/// RDMA extended transport header: where in the responder's memory.
struct Reth : Layout<Reth, 16> {
    static constexpr Field<uint64_t, 0, 64> address{};
    static constexpr Field<Key, 64, 32> key{};
    static constexpr Field<uint32_t, 96, 32> length{};
};

struct AtomicEth : Layout<AtomicEth, 28> {
    static constexpr Field<uint64_t, 0, 64> address{};
    static constexpr Field<Key, 64, 32> key{};
    static constexpr Field<uint64_t, 96, 64> swap_add{};
    static constexpr Field<uint64_t, 160, 64> compare{};
};

enum class AckKind : uint8_t { ack = 0, receiver_not_ready = 1, nak = 3 };
enum class Nak : uint8_t { sequence = 0, invalid_request = 1, access = 2, operation = 3 };

/// Acknowledge extended transport header.
struct Aeth : Layout<Aeth, 4> {
    static constexpr Field<AckKind, 1, 2> kind{};
    static constexpr Field<unsigned, 3, 5> code{}; ///< credits, an RNR timer or a Nak, by kind
    static constexpr Field<uint32_t, 8, 24> msn{}; ///< how many messages have completed
};

struct AtomicAckEth : Layout<AtomicAckEth, 8> {
    static constexpr Field<uint64_t, 0, 64> original{};
};

/// Immediate data, or the key that a send invalidates (IETH). No packet has both.
struct Immediate : Layout<Immediate, 4> {
    static constexpr Field<uint32_t, 0, 32> data{};
    static constexpr Field<Key, 0, 32> key{};
};

constexpr uint32_t icrc_size = 4;
constexpr uint32_t vcrc_size = 2;

/// The size of the BTH and the extension headers that each opcode has.
inline constexpr auto transport_header_size = table_by_opcode([](Opcode code) {
    const Traits has = traits_of(code);
    const auto size_if = [has](unsigned traits, size_t size) { return has(traits) ? size : 0; };
    return static_cast<uint8_t>(
        Bth::size + size_if(has_deth, Deth::size) + size_if(has_xrceth, XrcEth::size) +
        size_if(has_feth, Feth::size) + size_if(has_reth, Reth::size) +
        size_if(has_atomic_eth, AtomicEth::size) + size_if(has_aeth, Aeth::size) +
        size_if(has_atomic_ack_eth, AtomicAckEth::size) +
        size_if(has_immediate | has_ieth, Immediate::size));
});

/// Storage for every header. The LRH and the opcode say which headers a packet has; the others hold
/// stale data.
struct Headers {
    Lrh lrh;
    Bth bth;
    Reth reth;
    Aeth aeth;
    Immediate immediate;
    Deth deth;
    XrcEth xrceth;
    Feth feth;
    AtomicEth atomic;
    AtomicAckEth atomic_ack;
    Grh grh;
    Ethernet ethernet;

    [[nodiscard]] Framing framing() const { return lrh.get(Lrh::framing); }
    [[nodiscard]] bool has_grh() const { return lrh.get(Lrh::next_header) == NextHeader::grh; }
    [[nodiscard]] Opcode opcode() const { return bth.get(Bth::opcode); }
    [[nodiscard]] Operation operation() const { return operation_of(opcode()); }
    [[nodiscard]] Traits traits() const { return traits_of(opcode()); }
    [[nodiscard]] Psn psn() const { return bth.get(Bth::psn); }

    /// Calls `visit` with each extension header that the opcode asks for, in the wire's order.
    template <class Self, class Visit> static void for_each_extension(Self& self, Visit visit) {
        const auto visit_if = [&, has = self.traits()](unsigned traits, auto& header) {
            if (has(traits)) {
                visit(header);
            }
        };
        visit_if(has_deth, self.deth);
        visit_if(has_xrceth, self.xrceth);
        visit_if(has_feth, self.feth);
        visit_if(has_reth, self.reth);
        visit_if(has_atomic_eth, self.atomic);
        visit_if(has_aeth, self.aeth);
        visit_if(has_atomic_ack_eth, self.atomic_ack);
        visit_if(has_immediate | has_ieth, self.immediate);
    }

    /// Fills in the fields that depend on the payload's length, once the others are set. Returns
    /// the packet's size on the wire.
    uint32_t set_lengths(uint32_t payload) {
        const uint32_t pad = (0 - payload) & 3;
        uint32_t length = transport_header_size[raw(opcode())] + payload + pad + icrc_size;
        bth.set(Bth::pad, pad);
        if (framing() != Framing::infiniband) [[unlikely]] {
            return framing() == Framing::roce ? set_roce_lengths(length) : payload + fcs_size;
        }
        if (has_grh()) {
            grh.set(Grh::payload_length, length);
            length += Grh::size;
        }
        lrh.set(Lrh::words, (Lrh::size + length) / 4);
        return Lrh::size + length + vcrc_size;
    }

  private:
    uint32_t set_roce_lengths(uint32_t transport) {
        const bool is_v4 = ethernet.get(Ethernet::type) == EtherType::ipv4;
        grh.set(Grh::payload_length, Udp::size + transport);
        return ethernet.size_on_wire() + (is_v4 ? Ipv4::size : Grh::size) + Udp::size + transport +
               fcs_size;
    }
};

} // namespace weft::wire
