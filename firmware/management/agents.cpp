// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/agents.hpp"

#include "management/congestion_agent.hpp"
#include "management/directed_route.hpp"
#include "management/local_manager.hpp"
#include "management/performance_agent.hpp"
#include "management/subnet_agent.hpp"

namespace weft::management {
namespace {

using namespace wire;

constexpr Opcode datagram = opcode(Service::ud, Operation::send_only);

bool is_get_or_set(const Mad& mad) {
    return mad.get(Mad::method) == Method::get || mad.get(Mad::method) == Method::set;
}

bool is_of_congestion(const Mad& mad) {
    return mad.get(Mad::mad_class) == MadClass::congestion_control;
}

bool is_for_agents(const Mad& mad) {
    if (!mad.is_smp()) {
        return (mad.get(Mad::mad_class) == MadClass::performance || is_of_congestion(mad)) &&
               is_get_or_set(mad);
    }
    // SMInfo is not for the agent: subnet managers answer it themselves.
    return mad.get(Mad::method) == Method::trap_repress ||
           (is_get_or_set(mad) && mad.get(Mad::sm_attribute) != SmAttribute::sm_info);
}

MadStatus answer(Node& node, Request request, bool check_mkey) {
    const Mad& mad = request.mad;
    if (mad.get(Mad::base_version) != 1 ||
        mad.get(Mad::class_version) != (is_of_congestion(mad) ? 2 : 1)) {
        return MadStatus::bad_version;
    }
    if (mad.is_smp()) {
        if (request.is_set() && node.observer != nullptr) {
            node.observer->configured();
            // Multicast tables also change between sweeps, with each join.
            if (mad.get(Mad::sm_attribute) != SmAttribute::multicast_forwarding_table) {
                node.observer->swept();
            }
        }
        return subnet_agent(node, request, check_mkey);
    }
    return is_of_congestion(mad) ? congestion_agent(node, request)
                                 : performance_agent(node, request);
}

void make_response(Mad& mad, MadStatus status) {
    mad.set(Mad::method, Method::response);
    mad.set(Mad::status, status);
    mad.set(Mad::returning, mad.is_directed());
}

link::PacketPtr make_packet(Node& node, unsigned port, const Mad& mad, const Peer& to) {
    const EndPort& end = node.end_port(port);
    link::PacketPtr packet = node.scheduler().packets().make_cleared();
    packet->lrh.set(Lrh::next_header, to.gid ? NextHeader::grh : NextHeader::bth);
    packet->lrh.set(Lrh::slid, to.lid == Lid::permissive ? to.lid : end.lid_for(to.path_bits));
    packet->lrh.set(Lrh::dlid, to.lid);
    packet->bth.set(Bth::opcode, datagram);
    if (mad.is_smp()) {
        packet->lrh.set(Lrh::vl, management_vl);
        packet->bth.set(Bth::pkey, PKey::full_default);
    } else {
        packet->lrh.set(Lrh::sl, to.sl);
        packet->bth.set(Bth::pkey, end.pkeys[to.pkey_index % end.pkeys.size()]);
        packet->bth.set(Bth::destination, to.qp);
        packet->deth.set(Deth::qkey, to.qkey);
        packet->deth.set(Deth::source, Qpn::gsi);
    }
    if (to.gid) {
        packet->grh.set(Grh::version, Grh::ip_version);
        packet->grh.set(Grh::next_header, Grh::bth_follows);
        packet->grh.set(Grh::hop_limit, 255);
        packet->grh.set_gids(end.gid(0), *to.gid);
    }
    packet->payload.assign(mad.bytes());
    packet->seal();
    return packet;
}

void take_hop(Node& node, unsigned port, const Mad& smp, Hop hop) {
    if (hop.kind == Hop::by_lid) {
        node.originate(port, make_packet(node, port, smp, {.lid = hop.lid}));
    } else if (hop.kind == Hop::arrived) {
        node.loop_back(port, make_packet(node, port, smp, {.lid = Lid::permissive}));
    } else if (hop.kind == Hop::by_port &&
               (node.is_switch() ? node.has_port(hop.port) : hop.port == port)) {
        send_to_neighbor(node, hop.port, smp);
    }
}

/// Returns the sender, or nothing if a packet for QP1 fails its P_Key or Q_Key check.
std::optional<Peer> admit(Node& node, unsigned arrival, const link::Packet& packet) {
    Peer from{.lid = packet.lrh.get(Lrh::slid)};
    if (packet.bth.get(Bth::destination) == Qpn::smi) {
        return from;
    }
    const EndPort& end = node.end_port(arrival);
    const auto partition = end.find_partition(packet.bth.get(Bth::pkey));
    if (!partition) {
        node.traps().bad_pkey(arrival, packet);
        return std::nullopt;
    }
    if (packet.deth.get(Deth::qkey) != QKey::gsi) {
        node.traps().bad_qkey(arrival, packet);
        return std::nullopt;
    }
    from.qp = packet.deth.get(Deth::source);
    from.sl = packet.lrh.get(Lrh::sl);
    from.path_bits = raw(packet.lrh.get(Lrh::dlid)) & end.path_mask();
    from.pkey_index = *partition;
    from.gid = packet.has_grh() ? std::optional{packet.grh.sgid()} : std::nullopt;
    return from;
}

/// Returns whether the SMP, which is in the packet, is at the end of its route. If not, a switch
/// has passed it on.
bool follow_route(Node& node, unsigned arrival, Mad& smp, link::PacketPtr& packet) {
    const Hop hop = next_hop(smp, arrival);
    if (hop.kind == Hop::arrived || !node.is_switch()) {
        return hop.kind == Hop::arrived;
    }
    if (hop.kind == Hop::by_port && node.has_port(hop.port) &&
        packet->lrh.get(Lrh::dlid) == Lid::permissive) {
        node.port(hop.port).send(std::move(packet)); // its headers are right as they are
    } else {
        take_hop(node, arrival, smp, hop);
    }
    return false;
}

} // namespace

void send(Node& node, unsigned port, Mad mad, const Peer& to) {
    note_own_smp(node, port, mad);
    const Lid directed_from =
        mad.get(Mad::returning) ? mad.get(Mad::directed_dlid) : mad.get(Mad::directed_slid);
    if (mad.is_directed() && directed_from == Lid::permissive) {
        const Hop hop = next_hop(mad, port);
        take_hop(node, port, mad, hop);
    } else {
        node.originate(port, make_packet(node, port, mad, to));
    }
}

void send_to_neighbor(Node& node, unsigned port, const Mad& smp) {
    node.port(port).send(make_packet(node, port, smp, {.lid = Lid::permissive}));
}

bool is_well_formed(const link::Packet& packet) {
    const bool for_smi = packet.bth.get(Bth::destination) == Qpn::smi;
    return packet.opcode() == datagram && packet.payload.size() == Mad::size &&
           for_smi == (packet.lrh.get(Lrh::vl) == management_vl);
}

Outcome process(Node& node, Request request, bool check_mkey) {
    Mad& mad = request.mad;
    if (!is_for_agents(mad)) {
        return Outcome::not_for_agents;
    }
    if (is_of_congestion(mad) ? !cc_key_admits(node, request)
                              : mad.is_smp() && check_mkey && !mkey_admits(node, request)) {
        return Outcome::consumed;
    }
    if (mad.get(Mad::method) == Method::trap_repress) {
        node.traps().repress(mad.get(Mad::transaction));
        return Outcome::consumed;
    }
    make_response(mad, answer(node, request, check_mkey));
    return Outcome::responded;
}

bool receive(Node& node, unsigned arrival, link::PacketPtr& packet, Unclaimed unclaimed) {
    if (!is_well_formed(*packet)) {
        return false;
    }
    Mad& mad = packet->payload.edit<Mad>();
    adapt_for_manager(node, arrival, mad);
    Software* software = node.end_port(arrival).software;
    const auto is_for_software = [&] { return software != nullptr && software->wants(mad); };
    if (mad.is_smp() != (packet->bth.get(Bth::destination) == Qpn::smi) ||
        (unclaimed == Unclaimed::leave && !is_for_agents(mad) && !is_for_software())) {
        return false;
    }
    const std::optional<Peer> from = admit(node, arrival, *packet);
    if (!from || (mad.is_directed() && !follow_route(node, arrival, mad, packet))) {
        return true;
    }
    const Outcome outcome = process(node, {mad, arrival, from->lid});
    if (outcome == Outcome::not_for_agents) {
        if (is_for_software()) {
            software->receive(mad, *from);
            return true;
        }
        if (!is_get_or_set(mad)) {
            return false;
        }
        make_response(mad, MadStatus::unsupported);
    }
    if (outcome != Outcome::consumed) {
        send(node, arrival, mad, *from);
    }
    return true;
}

} // namespace weft::management
