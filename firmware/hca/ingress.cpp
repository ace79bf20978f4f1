// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An adapter's steering: checks where a packet is addressed, and finds who it is for.
#include "hca/function.hpp"
#include "link/prefetch.hpp"
#include "management/agents.hpp"
#include "wire/roce.hpp"

namespace weft::hca {
namespace {

using namespace wire;

bool is_addressed_to(const management::EndPort& end, const link::Packet& packet) {
    const Lid lid = packet.lrh.get(Lrh::dlid);
    if (packet.lrh.get(Lrh::vl) == management_vl) {
        return packet.bth.get(Bth::destination) == Qpn::smi &&
               (lid == Lid::permissive || end.owns(lid));
    }
    if (is_multicast(lid)) {
        return packet.has_grh() && packet.bth.get(Bth::destination) == Qpn::multicast;
    }
    return end.owns(lid) && (!packet.has_grh() || end.owns(packet.grh.dgid()));
}

} // namespace

void Adapter::receive(link::Port& port, link::PacketPtr& packet) {
    if (port.is_ethernet()) {
        if (!enabled_.empty()) {
            receive_frame(*egress(port.number()), *packet);
        }
        return;
    }
    const Qpn destination = packet->bth.get(Bth::destination);
    const bool special = destination <= Qpn::gsi;
    const bool malformed = special && !management::is_well_formed(*packet);
    if (malformed || !is_addressed_to(end_port(port.number()), *packet)) {
        ++port.counters.receive_errors;
        port.counters.malformed += malformed ? 1 : 0;
        return;
    }
    const auto rest = awaits_driver_ ? management::Unclaimed::leave : management::Unclaimed::refuse;
    if ((special && management::receive(*this, port.number(), packet, rest)) || enabled_.empty()) {
        return;
    }
    if (destination == Qpn::multicast) {
        deliver_multicast(*egress(port.number()), *packet);
    } else {
        deliver(*egress(port.number()), *packet);
    }
}

/// RoCE goes to its QP, and any other frame to the host's network stack.
[[gnu::noinline]] void Adapter::receive_frame(Egress& port, link::Packet& packet) {
    link::Counters& counters = port.port().counters;
    if (!port.roce()->listens_to(packet.ethernet.destination()) || !port.roce()->fits(packet)) {
        ++counters.receive_errors;
        return;
    }
    const Parsed parsed =
        packet.framing() == Framing::roce ? Parsed::roce : parse_roce(packet, packet.payload);
    const Qpn destination = packet.bth.get(Bth::destination);
    if (parsed == Parsed::other) {
        if (QueuePair* qp = find_qp(special_qp_number(port.port().number(), Qpn::smi))) {
            qp->receive_frame(packet);
        }
    } else if (parsed == Parsed::bad_icrc) {
        ++port.counters[WEFT_COUNTER_BAD_ICRCS];
        ++counters.receive_errors;
        ++counters.damaged;
    } else if (parsed == Parsed::malformed || destination == Qpn::smi ||
               (destination == Qpn::gsi && !management::is_well_formed(packet))) {
        ++counters.receive_errors;
        ++counters.malformed;
    } else if (!port.roce()->is_for_us(packet)) {
        counters.receive_errors += packet.is_multicast() ? 0 : 1;
    } else if (destination == Qpn::multicast) {
        deliver_multicast(port, packet);
    } else {
        deliver(port, packet);
    }
}

void Adapter::deliver(Egress& port, link::Packet& packet) const {
    const Qpn destination = packet.bth.get(Bth::destination);
    QueuePair* qp = nullptr;
    if (raw(destination) >= WEFT_FIRST_QPN) {
        qp = find_qp(raw(destination));
    } else if (destination <= Qpn::gsi) {
        qp = find_qp(special_qp_number(port.port().number(), destination));
    }
    if (qp != nullptr) {
        qp->receive(port, packet);
    } else {
        ++port.counters[WEFT_COUNTER_UNDELIVERABLE];
    }
}

void Adapter::deliver_multicast(Egress& port, link::Packet& packet) const {
    const bool looped_back = port.roce() != nullptr
                                 ? port.roce()->listens_to(packet.ethernet.source())
                                 : port.end_port().owns(packet.lrh.get(Lrh::slid));
    for (const Resources* each : enabled_) {
        const auto group = each->multicast_groups.find(packet.grh.dgid());
        if (!packet.has_grh() || group == each->multicast_groups.end()) {
            continue;
        }
        for (const auto& [qp, attachments] : group->second) {
            const bool own_echo = looped_back && raw(packet.deth.get(Deth::source)) == qp->number();
            if (&qp->egress() == &port &&
                !(own_echo && qp->has_flag(WEFT_QP_NO_MULTICAST_LOOPBACK))) {
                qp->receive(port, packet);
            }
        }
    }
}

std::vector<wire::Headers> Adapter::owed_replies(const link::Port& port, unsigned vl) {
    const Egress* way_out = egress(port.number());
    return way_out != nullptr ? way_out->owed_replies(vl) : std::vector<wire::Headers>{};
}

void Adapter::prefetch(const link::Packet& packet, unsigned step) const {
    const uint32_t number = raw(packet.bth.get(Bth::destination));
    if (step == 0) {
        link::prefetch(this);
        link::prefetch(&packet);
    } else if (enabled_.empty()) {
        return;
    } else if (step == 1) {
        link::prefetch(enabled_.data());
        link::prefetch(egresses_.data());
    } else if (step == 2) {
        enabled_.front()->prefetch();
        link::prefetch(egresses_.front().get(), 64);
    } else if (step == 3) {
        enabled_.front()->qps.prefetch(number);
        enabled_.front()->keys.prefetch(0);
        link::prefetch(&egresses_.front()->end_port(), 64);
    } else {
        enabled_.front()->keys.prefetch(1);
        link::prefetch(find_qp(number));
    }
}

void Adapter::prefetch_sender(unsigned port, unsigned step) const {
    if (step == 0) {
        link::prefetch(this);
    } else if (enabled_.empty()) {
        return;
    } else if (step == 1) {
        link::prefetch(enabled_.data());
        link::prefetch(egresses_.data());
    } else if (const Egress& way_out = *egress(port); step == 2) {
        link::prefetch(&way_out);
        enabled_.front()->prefetch();
    } else if (step == 3) {
        link::prefetch(way_out.likely_next());
        link::prefetch(&way_out.end_port(), 64);
        enabled_.front()->keys.prefetch(0);
    } else if (way_out.likely_next() != nullptr) {
        way_out.likely_next()->prefetch();
        enabled_.front()->keys.prefetch(1);
    }
}

void Adapter::drained(link::Port& port) {
    if (Egress* way_out = egress(port.number())) {
        way_out->drained();
    }
}

} // namespace weft::hca
