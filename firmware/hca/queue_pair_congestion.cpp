// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a QP does about marks of congestion: it answers a FECN with a BECN, and slows down for one.
#include "hca/resources.hpp"

namespace weft::hca {

using namespace wire;

/// For a packet that is not of the QP's conversation, which only a CNP may be.
[[gnu::noinline]] void QueuePair::receive_notification(Egress& port, const link::Packet& packet) {
    if (packet.opcode() == Opcode::congestion_notification && &port == egress_ &&
        (is_datagram() || came_by(attributes_.path, port, packet))) {
        heed_marks(packet);
    } else {
        ++port.counters[WEFT_COUNTER_UNDELIVERABLE];
    }
}

/// The BECN rides on an ACK if one is due anyway.
[[gnu::noinline]] void QueuePair::heed_marks(const link::Packet& packet) {
    const uint16_t pkey_index = attributes_.path.pkey_index;
    if (!may_talk(egress_->end_port().pkeys[pkey_index], packet.bth.get(Bth::pkey))) {
        return;
    }
    if (packet.bth.get(Bth::becn)) {
        slow_down(packet);
    }
    if (packet.bth.get(Bth::fecn) && packet.traits().defined()) {
        count(WEFT_COUNTER_FECNS);
        if (!is_reliable() || !responder_ || !packet.bth.get(Bth::ack_request) ||
            !responder_->add_becn()) {
            egress_->notify(
                packet, is_datagram() ? packet.deth.get(Deth::source) : Qpn{attributes_.remote_qpn},
                pkey_index);
        }
    }
}

void QueuePair::slow_down(const link::Packet& packet) {
    using Event = AdapterCongestionEvent;
    const unsigned level = is_datagram() ? packet.lrh.get(Lrh::sl) : attributes_.path.sl;
    count(WEFT_COUNTER_BECNS);
    if (Throttle* flow = egress_->throttle_for(level, throttle);
        flow == nullptr || !flow->slow_down()) {
        return;
    }
    Event event;
    event.set(Event::local_qp, number_);
    event.set(Event::sl, level);
    event.set(Event::service, raw(service_));
    event.set(Event::remote_qp, attributes_.remote_qpn);
    event.set(Event::local_lid, packet.lrh.get(Lrh::dlid));
    event.set(Event::remote_lid, packet.lrh.get(Lrh::slid));
    event.set(Event::time, management::Congestion::timestamp(resources_.scheduler.now()));
    management::Congestion& log = *egress_->end_port().congestion;
    log.triggers.push_back(event);
    log.triggered_levels |= 1U << level;
    ++log.events;
}

} // namespace weft::hca
