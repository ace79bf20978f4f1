// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"
#include "hca/transport/datagram.hpp"
#include "hca/transport/frames.hpp"

namespace weft::hca {
namespace {

using namespace wire;

Service service_of(const weft_create_qp& request) {
    switch (request.type) {
    case WEFT_QP_RC:
        return Service::rc;
    case WEFT_QP_UC:
        return Service::uc;
    case WEFT_QP_XRC_INITIATOR:
    case WEFT_QP_XRC_TARGET:
        return Service::xrc;
    default:
        return Service::ud;
    }
}

} // namespace

/// The peer may use any of its LIDs; a subnet has one LMC, so ours says which bits may differ. A
/// peer beyond a router, or on Ethernet, is identified only by its GID.
bool came_by(const weft_address& path, const Egress& port, const link::Packet& packet) {
    if (path.port != port.port().number()) {
        return false;
    }
    if (packet.has_grh() && (port.roce() != nullptr || is_from_afar(port.end_port(), packet))) {
        return packet.grh.sgid() == load_gid(path.dgid);
    }
    return (raw(packet.lrh.get(Lrh::slid)) ^ path.dlid) >> port.end_port().lmc == 0;
}

QueuePair::QueuePair(Resources& resources, uint32_t number, const weft_create_qp& request,
                     Links links)
    : resources_(resources), number_(number), service_(service_of(request)), created_(request),
      context_(links.context), send_cq_(links.send_cq), recv_cq_(links.recv_cq), srq_(links.srq) {
    if (context_) {
        bell_ = context_->listen(doorbell_);
    }
    reset();
}

void QueuePair::reset() {
    const auto port = static_cast<uint8_t>(number_ < WEFT_FIRST_QPN ? (number_ / 2) + 1 : 1);
    attributes_ = {.path = {.port = port}, .mtu = raw(Mtu::b256)};
    egress_ = &resources_.egress(port);
    established_ = false;
    finisher_.unlink();
    throttle.reset();
    paging.reset();

    HostMemory& memory = resources_.host.memory;
    if (has_send_queue(created_)) {
        requester_.emplace(*this, Ring{memory, created_.send_ring}, *send_cq_.get());
    }
    if (can_receive(created_)) {
        std::optional<ReceiveQueue> own;
        if (has_recv_queue(created_)) {
            own.emplace(Ring{memory, created_.recv_ring}, created_.pd);
        }
        Receiver& receiver = receiver_.emplace(*this, std::move(own), srq_.get(), recv_cq_.get());
        if (!is_datagram()) {
            responder_.emplace(*this, receiver);
        }
    }
}

void QueuePair::ring() {
    if (state() == WEFT_QPS_ERROR || state() == WEFT_QPS_SQE) {
        finish_later();
    } else if (requester_) {
        requester_->wake();
    }
}

void QueuePair::finish_later() { resources_.scheduler.at_end_of_turn(finisher_); }

void QueuePair::finish_turn() {
    if (requester_) {
        requester_->finish_turn();
    }
    if (receiver_ && state() == WEFT_QPS_ERROR) {
        receiver_->flush();
    }
}

bool QueuePair::awaits_page(uint64_t more) {
    std::optional<weft_page_fault> fault = resources_.keys.record.fault;
    if (!fault) {
        return false;
    }
    if (!paging) {
        paging = std::make_unique<Paging>(*this, [this] { resume_after_fault(); });
    }
    fault->length += more;
    return paging->await(*fault);
}

void QueuePair::resume_after_fault() {
    if (requester_) {
        requester_->resume();
    }
    paging->release([this](const link::Packet& datagram) {
        return state() == WEFT_QPS_ERROR || !receiver_ ||
               receive_datagram(*this, *receiver_, datagram);
    });
}

void QueuePair::complete(CompletionQueue* cq, const weft_cqe& completion, bool solicited) {
    if (HcaFaultHook* hook = resources_.node.fault_hook; hook != nullptr && hook->overruns(*this)) {
        cq->overrun();
    }
    if (!cq->push(completion, number_, solicited)) {
        fail_with_event(WEFT_EVENT_QP_FATAL);
    }
}

link::PacketPtr QueuePair::make_packet(Operation operation, Psn psn) const {
    Bth bth;
    bth.set(Bth::opcode, opcode(service_, operation));
    bth.set(Bth::migrated, attributes_.migration == WEFT_MIGRATED);
    bth.set(Bth::destination, Qpn{attributes_.remote_qpn});
    bth.set(Bth::psn, psn);
    return egress_->make_packet(number_, attributes_.path, attributes_.path.pkey_index, bth);
}

/// Automatic path migration. Both ends clear the BTH's migration bit once they have an alternate
/// path, and are armed when they see the other's cleared. Setting it again says "I have moved".
bool QueuePair::accept_path(const Egress& port, const link::Packet& packet) {
    const bool peer_migrated = packet.bth.get(Bth::migrated);
    if (attributes_.migration == WEFT_MIGRATION_ARMED && peer_migrated) {
        if (came_by(attributes_.alternate, port, packet)) {
            return migrate();
        }
        resources_.raise(WEFT_EVENT_QP_MIGRATION_ERROR, number_);
        return false;
    }
    if (!came_by(attributes_.path, port, packet)) {
        return false;
    }
    if (attributes_.migration == WEFT_MIGRATION_REARM && !peer_migrated) {
        attributes_.migration = WEFT_MIGRATION_ARMED;
    }
    return true;
}

void QueuePair::receive_frame(const link::Packet& frame) {
    if (state() >= WEFT_QPS_RTR && state() != WEFT_QPS_ERROR && receiver_) {
        hca::receive_frame(*receiver_, frame);
    }
}

void QueuePair::receive(Egress& port, link::Packet& packet) {
    const Traits traits = packet.traits();
    if (state() < WEFT_QPS_RTR || state() == WEFT_QPS_ERROR || !traits.defined() ||
        wire::service_of(packet.opcode()) != service_ ||
        (is_datagram() ? &port != egress_ : !accept_path(port, packet))) {
        receive_notification(port, packet);
        return;
    }
    if (packet.bth.get(Bth::congestion) != 0 || packet.framing() == Framing::roce) {
        heed_marks(packet);
    }
    if (is_datagram() && receiver_) {
        if ((paging && paging->has_datagrams()) || !receive_datagram(*this, *receiver_, packet)) {
            paging->keep(packet);
        }
        return;
    }
    const management::EndPort& end = port.end_port();
    if (!may_talk(end.pkeys[attributes_.path.pkey_index], packet.bth.get(Bth::pkey))) {
        resources_.node.traps().bad_pkey(port.port().number(), packet);
    } else if (traits(is_response)) {
        if (requester_) {
            requester_->receive(packet);
        }
    } else if (responder_) {
        // The CM's RTU may be lost or late, so the first packet received in RTR raises the
        // "communication established" event.
        if (state() == WEFT_QPS_RTR && !std::exchange(established_, true)) {
            resources_.raise(WEFT_EVENT_QP_ESTABLISHED, number_);
        }
        responder_->receive(packet);
    }
}

} // namespace weft::hca
