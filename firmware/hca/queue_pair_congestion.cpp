// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A QP's part in congestion control: it answers a FECN with a BECN and an ECN mark with a CNP, and
// slows down when it receives a BECN or a CNP.
#include "hca/dcqcn.hpp"
#include "hca/resources.hpp"

namespace weft::hca {

using namespace wire;

/// Handles a packet that fails the QP's state, opcode or path check. Only a CNP is accepted.
[[gnu::noinline]] void QueuePair::receive_notification(Egress& port, const link::Packet& packet) {
    if (packet.opcode() == port.notification_opcode() && &port == egress_ &&
        (is_datagram() || came_by(attributes_.path, port, packet))) {
        heed_marks(packet);
    } else {
        ++port.counters[WEFT_COUNTER_UNDELIVERABLE];
    }
}

/// The BECN rides on an ACK if one is due anyway.
[[gnu::noinline]] void QueuePair::heed_marks(const link::Packet& packet) {
    if (!may_talk(egress_->end_port().pkeys[attributes_.path.pkey_index],
                  packet.bth.get(Bth::pkey))) {
        return;
    }
    if (packet.framing() == Framing::roce) {
        heed_ecn(packet);
        return;
    }
    if (packet.bth.get(Bth::becn)) {
        slow_down(packet);
    }
    if (packet.bth.get(Bth::fecn) && packet.traits().defined()) {
        count(WEFT_COUNTER_FECNS);
        if (!is_reliable() || !responder_ || !packet.bth.get(Bth::ack_request) ||
            !responder_->add_becn()) {
            notify(packet,
                   is_datagram() ? packet.deth.get(Deth::source) : Qpn{attributes_.remote_qpn});
        }
    }
}

/// A CNP does not say which of a datagram QP's flows it is for, so only connections take part.
void QueuePair::heed_ecn(const link::Packet& packet) {
    if (packet.opcode() == Opcode::roce_congestion_notification) {
        is_datagram() ? count(WEFT_COUNTER_CNPS_IGNORED) : slow_down(packet);
    } else if (!is_datagram() && (packet.grh.get(Grh::traffic_class) & ecn_mask) == congested) {
        count(WEFT_COUNTER_FECNS);
        count(WEFT_COUNTER_ECN_MARKS);
        if (const link::Time now = resources_.scheduler.running_time(); now >= next_notification_) {
            next_notification_ = now + Dcqcn::notification_interval(egress_->port());
            notify(packet, Qpn{attributes_.remote_qpn});
        }
    }
}

void QueuePair::notify(const link::Packet& marked, Qpn sender) {
    if (egress_->notify(marked, sender, attributes_.path.pkey_index)) {
        count(WEFT_COUNTER_CNPS_SENT);
    }
}

void QueuePair::slow_down(const link::Packet& packet) {
    using Event = AdapterCongestionEvent;
    const unsigned sl = is_datagram() ? packet.lrh.get(Lrh::sl) : this->sl();
    count(WEFT_COUNTER_BECNS);
    Throttle* flow = egress_->throttle_for(sl, throttle);
    if (packet.opcode() == egress_->notification_opcode()) {
        count(flow != nullptr ? WEFT_COUNTER_CNPS_HANDLED : WEFT_COUNTER_CNPS_IGNORED);
    }
    if (flow == nullptr || !flow->slow_down()) {
        return;
    }
    Event event;
    event.set(Event::local_qp, number_);
    event.set(Event::sl, sl);
    event.set(Event::service, raw(service_));
    event.set(Event::remote_qp, attributes_.remote_qpn);
    event.set(Event::local_lid, packet.lrh.get(Lrh::dlid));
    event.set(Event::remote_lid, packet.lrh.get(Lrh::slid));
    event.set(Event::time, management::Congestion::timestamp(resources_.scheduler.now()));
    management::Congestion& log = *egress_->end_port().congestion;
    log.triggers.push_back(event);
    log.triggered_sls |= 1U << sl;
    ++log.events;
}

} // namespace weft::hca
