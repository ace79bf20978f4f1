// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/agents.hpp"

#include "management/directed_route.hpp"
#include "management/performance_agent.hpp"
#include "management/subnet_agent.hpp"

namespace weft::management {
namespace {

using namespace wire;

constexpr Opcode datagram = opcode(Service::ud, Operation::send_only);

bool is_get_or_set(const Mad& mad) {
    return mad.get(Mad::method) == Method::get || mad.get(Mad::method) == Method::set;
}

bool is_for_agents(const Node& node, const Mad& mad) {
    if (!mad.is_smp()) {
        return mad.get(Mad::mad_class) == MadClass::performance && is_get_or_set(mad);
    }
    if (mad.get(Mad::method) == Method::trap_repress) {
        return true;
    }
    // Managers ask each other for SMInfo, and a host may be running one.
    return is_get_or_set(mad) &&
           (node.is_switch() || mad.get(Mad::sm_attribute) != SmAttribute::sm_info);
}

link::PacketPtr make_packet(link::PacketPool& pool, const Mad& mad, Lid source, Lid destination) {
    link::PacketPtr packet = pool.make();
    static_cast<Headers&>(*packet) = {};
    packet->lrh.set(Lrh::next_header, NextHeader::bth);
    packet->lrh.set(Lrh::slid, source);
    packet->lrh.set(Lrh::dlid, destination);
    packet->bth.set(Bth::opcode, datagram);
    packet->payload.assign(mad.bytes());
    return packet;
}

void send_smp(Node& node, unsigned port, const Mad& smp, Hop hop) {
    link::PacketPool& pool = node.scheduler().packets();
    if (hop.kind == Hop::by_lid) {
        node.originate(port, make_smp(pool, smp, node.end_port(port).lid, hop.lid));
    } else if (hop.kind == Hop::by_port && node.has_port(hop.port)) {
        node.port(hop.port).send(make_smp(pool, smp, Lid::permissive, Lid::permissive));
    }
}

void receive_smp(Node& node, unsigned arrival, Mad& smp, Lid sender) {
    if (smp.is_directed()) {
        const Hop hop = next_hop(smp, arrival);
        if (hop.kind != Hop::arrived) {
            if (node.is_switch()) {
                send_smp(node, arrival, smp, hop);
            }
            return;
        }
    }
    if (process(node, {smp, arrival}) != Outcome::responded) {
        return;
    }
    const bool came_directed = smp.is_directed() && smp.get(Mad::directed_dlid) == Lid::permissive;
    send_smp(node, arrival, smp,
             came_directed ? next_hop(smp, arrival) : Hop{.kind = Hop::by_lid, .lid = sender});
}

/// The general services, on QP1, obey partitions and Q_Keys as any datagram does.
void receive_general(Node& node, unsigned arrival, Mad& mad, const link::Packet& request) {
    EndPort& end = node.end_port(arrival);
    const auto partition = end.find_partition(request.bth.get(Bth::pkey));
    if (!partition || request.deth.get(Deth::qkey) != QKey::gsi) {
        count_violation(partition ? end.qkey_violations : end.pkey_violations);
        return;
    }
    process(node, {mad, arrival});
    link::PacketPtr response = make_packet(node.scheduler().packets(), mad,
                                           request.lrh.get(Lrh::dlid), request.lrh.get(Lrh::slid));
    response->lrh.set(Lrh::sl, request.lrh.get(Lrh::sl));
    if (request.has_grh()) {
        response->lrh.set(Lrh::next_header, NextHeader::grh);
        response->grh = request.grh;
        response->grh.set_gids(request.grh.dgid(), request.grh.sgid());
    }
    response->bth.set(Bth::pkey, end.pkeys[*partition]);
    response->bth.set(Bth::destination, request.deth.get(Deth::source));
    response->deth.set(Deth::qkey, QKey::gsi);
    response->deth.set(Deth::source, Qpn::gsi);
    response->seal();
    node.originate(arrival, std::move(response));
}

} // namespace

link::PacketPtr make_smp(link::PacketPool& pool, const Mad& smp, Lid source, Lid destination) {
    link::PacketPtr packet = make_packet(pool, smp, source, destination);
    packet->lrh.set(Lrh::vl, management_lane);
    packet->bth.set(Bth::pkey, PKey::full_default);
    packet->seal();
    return packet;
}

bool is_well_formed(const link::Packet& packet) {
    const bool for_smi = packet.bth.get(Bth::destination) == Qpn::smi;
    return packet.opcode() == datagram && packet.payload.size() == Mad::size &&
           for_smi == (packet.lrh.get(Lrh::vl) == management_lane);
}

Outcome process(Node& node, Request request, bool check_mkey) {
    Mad& mad = request.mad;
    if (!is_for_agents(node, mad)) {
        return Outcome::not_for_agents;
    }
    if (mad.is_smp() && check_mkey && !mkey_admits(node, request)) {
        return Outcome::consumed;
    }
    if (mad.get(Mad::method) == Method::trap_repress) {
        node.traps().repress(mad.get(Mad::transaction));
        return Outcome::consumed;
    }
    MadStatus status = MadStatus::bad_version;
    if (mad.get(Mad::base_version) == 1 && mad.get(Mad::class_version) == 1) {
        status = mad.is_smp() ? subnet_agent(node, request, check_mkey)
                              : performance_agent(node, request);
    }
    mad.set(Mad::method, Method::response);
    mad.set(Mad::status, status);
    mad.set(Mad::returning, mad.is_directed());
    return Outcome::responded;
}

bool receive(Node& node, unsigned arrival, const link::Packet& packet) {
    if (!is_well_formed(packet)) {
        return false;
    }
    Mad mad;
    packet.payload.read(0, mad.bytes());
    const bool passing_through = node.is_switch() && mad.is_directed();
    if (mad.is_smp() != (packet.bth.get(Bth::destination) == Qpn::smi) ||
        !(passing_through || is_for_agents(node, mad))) {
        return false;
    }
    if (mad.is_smp()) {
        receive_smp(node, arrival, mad, packet.lrh.get(Lrh::slid));
    } else {
        receive_general(node, arrival, mad, packet);
    }
    return true;
}

} // namespace weft::management
