// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/transport/datagram.hpp"

#include "hca/resources.hpp"
#include "wire/ip_offloads.hpp"
#include "wire/roce.hpp"

namespace weft::hca {
namespace {

using namespace wire;

/// A Q_Key with this bit set is for privileged software only. In a work request, the bit means "use
/// the QP's own Q_Key".
constexpr uint32_t controlled_qkey = 1U << 31;

Qpn number_on_wire(const QueuePair& qp) {
    return Qpn{qp.number() < WEFT_FIRST_QPN ? qp.number() % 2 : qp.number()};
}

/// The index of the P_Key that lets the packet in. QP0 is outside partitions and QP1 is in all.
std::optional<uint16_t> pkey_index_for(const QueuePair& qp, const link::Packet& packet) {
    const management::EndPort& end = qp.egress().end_port();
    const PKey pkey = packet.bth.get(Bth::pkey);
    const uint16_t own = qp.attributes().path.pkey_index;
    if (qp.type() == WEFT_QP_GSI) {
        return end.find_partition(pkey);
    }
    return qp.type() == WEFT_QP_SMI || may_talk(end.pkeys[own], pkey) ? std::optional{own}
                                                                      : std::nullopt;
}

weft_network network_of(const link::Packet& packet) {
    if (packet.framing() == Framing::infiniband) {
        return WEFT_NETWORK_INFINIBAND;
    }
    return packet.ethernet.get(Ethernet::type) == EtherType::ipv4 ? WEFT_NETWORK_IPV4
                                                                  : WEFT_NETWORK_IPV6;
}

/// The first 40 bytes of the receive buffer: the GRH, or an IPv4 header in the last 20 of them.
Grh global_header_of(const link::Packet& packet) {
    if (network_of(packet) != WEFT_NETWORK_IPV4) {
        return packet.grh;
    }
    Grh room;
    std::ranges::copy(as_ipv4(packet.grh).bytes(), room.bytes().last<Ipv4::size>().begin());
    return room;
}

/// Each of the segments must fit the MTU, and there may be no more data than one IP packet holds.
weft_wc_status check_large_send(const WorkRequest& request, uint32_t mtu) {
    const weft_send_wqe& wqe = request.wqe;
    if (request.has_flag(WEFT_SEND_INLINE) || wqe.mss == 0 ||
        wqe.inline_length > WEFT_LSO_HEADERS) {
        return WEFT_WC_LOCAL_QP_OPERATION;
    }
    return wqe.inline_length + std::min<uint32_t>(wqe.mss, request.length) <= mtu &&
                   request.length <= UINT16_MAX
               ? WEFT_WC_SUCCESS
               : WEFT_WC_LOCAL_LENGTH;
}

bool passes_ip_checksums(const Payload& payload) {
    std::array<std::byte, Payload::capacity> copy;
    if (payload.size() < Ipv4::size || payload.size() > copy.size()) {
        return false;
    }
    payload.read(0, std::span{copy}.first(4));
    if (!carries_ipv4(copy)) {
        return false;
    }
    const std::byte* whole = payload.contiguous(0, payload.size());
    if (whole == nullptr) {
        payload.read(0, std::span{copy}.first(payload.size()));
    }
    return has_right_ip_checksums({whole != nullptr ? whole : copy.data(), payload.size()});
}

} // namespace

weft_wc_status check_datagram(const QueuePair& qp, const WorkRequest& request) {
    const bool is_large = request.wqe.opcode == WEFT_OP_LSO;
    if (!qp.egress().is_valid(request.address) ||
        (qp.type() != WEFT_QP_UD && (is_large || request.has_flag(WEFT_SEND_IP_CSUM)))) {
        return WEFT_WC_LOCAL_QP_OPERATION;
    }
    if (is_large) {
        return check_large_send(request, bytes(qp.egress().active_mtu()));
    }
    const uint32_t longest =
        qp.type() == WEFT_QP_FRAMES ? largest_frame : bytes(qp.egress().active_mtu());
    return request.length <= longest ? WEFT_WC_SUCCESS : WEFT_WC_LOCAL_LENGTH;
}

link::PacketPtr make_datagram(const QueuePair& qp, const WorkRequest& request, Operation operation,
                              Psn psn) {
    const weft_qp_attr& attributes = qp.attributes();
    const weft_send_wqe& wqe = request.wqe;
    Bth bth;
    bth.set(Bth::opcode, opcode(Service::ud, operation));
    bth.set(Bth::destination, Qpn{wqe.remote_qpn});
    bth.set(Bth::psn, psn);
    link::PacketPtr packet = qp.egress().make_packet(
        qp.number(), request.address,
        qp.type() == WEFT_QP_GSI ? request.address.pkey_index : attributes.path.pkey_index, bth);
    if (qp.type() == WEFT_QP_SMI) {
        packet->lrh.set(Lrh::vl, management_vl);
    }
    packet->deth.set(Deth::qkey,
                     QKey{(wqe.qkey & controlled_qkey) != 0 ? attributes.qkey : wqe.qkey});
    packet->deth.set(Deth::source, number_on_wire(qp));
    return packet;
}

bool receive_datagram(QueuePair& qp, Receiver& receiver, const link::Packet& packet) {
    const Egress& port = qp.egress();
    const auto partition = pkey_index_for(qp, packet);
    if (!partition) {
        qp.resources().node.traps().bad_pkey(port.port().number(), packet);
        return true;
    }
    if (qp.type() != WEFT_QP_SMI && packet.deth.get(Deth::qkey) != QKey{qp.attributes().qkey}) {
        qp.resources().node.traps().bad_qkey(port.port().number(), packet);
        return true;
    }
    if (!receiver.hold()) {
        port.port().counters.vl15_dropped += qp.type() == WEFT_QP_SMI ? 1 : 0;
        return true;
    }
    // The buffer's first 40 bytes are the GRH's, whether or not there is one.
    std::optional status = WEFT_WC_SUCCESS;
    if (packet.has_grh()) {
        const Grh header = global_header_of(packet);
        status = receiver.fill(0, qp.resources().as_payload(header.bytes()), false);
    }
    if (status == WEFT_WC_SUCCESS) {
        status = receiver.fill(Grh::size, packet.payload, true);
    }
    if (status != WEFT_WC_SUCCESS) {
        if (status) {
            receiver.fail_unreliable(*status);
        }
        return status.has_value();
    }
    const bool is_checked =
        qp.has_flag(WEFT_QP_CHECK_IP_CSUM) && passes_ip_checksums(packet.payload);
    receiver.complete(packet,
                      {.opcode = WEFT_WC_OP_RECV,
                       .flags = static_cast<uint8_t>((packet.has_grh() ? WEFT_WC_WITH_GRH : 0) |
                                                     (is_checked ? WEFT_WC_IP_CSUM_OK : 0)),
                       .byte_len = static_cast<uint32_t>(Grh::size + packet.payload.size()),
                       .src_qpn = raw(packet.deth.get(Deth::source)),
                       .pkey_index = *partition,
                       .vlan = port.roce() != nullptr ? vlan_of(packet.ethernet) : uint16_t{0},
                       .network = static_cast<uint8_t>(network_of(packet))});
    return true;
}

} // namespace weft::hca
