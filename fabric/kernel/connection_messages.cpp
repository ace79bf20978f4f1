// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a connection does with each message from its peer. Any of them may be lost, and so repeated.
#include "kernel/connection_manager.hpp"
#include "wire/codes.hpp"

namespace weft::kernel {

using namespace wire::cm;

Connection::Offer Connection::take(const Req& req) {
    has_parameters_ = true;
    agreed_.remote_qpn = raw(req.get(Req::qpn));
    agreed_.send_psn = raw(req.get(Req::starting_psn));
    agreed_.read_depth = req.get(Req::responder_resources);
    agreed_.responder_depth = req.get(Req::initiator_depth);
    agreed_.retry_count = req.get(Req::retry_count);
    agreed_.rnr_retry = req.get(Req::rnr_retry_count);
    response_time_ =
        wire::timeout_of(std::clamp<uint8_t>(req.get(Req::local_response_time), 12, 24));
    return {.qp = req.get(Req::qpn),
            .responder_resources = agreed_.responder_depth,
            .initiator_depth = agreed_.read_depth,
            .retry_count = agreed_.retry_count,
            .rnr_retry_count = agreed_.rnr_retry,
            .flow_control = req.get(Req::flow_control),
            .srq = req.get(Req::srq),
            .private_data = req.private_data()};
}

void Connection::receive(const wire::Mad& mad) {
    using enum wire::CmAttribute;
    const wire::CmAttribute attribute = mad.get(wire::Mad::cm_attribute);
    if ((type_ == WEFT_QP_UD) != (attribute == sidr_rep)) {
        return;
    }
    switch (attribute) {
    case mra:
        receive(mad.attribute<Mra>(message_offset));
        break;
    case rej:
        receive(mad.attribute<Rej>(message_offset));
        break;
    case rep:
        receive(mad.attribute<Rep>(message_offset));
        break;
    case sidr_rep:
        receive(mad.attribute<SidrRep>(message_offset));
        break;
    case rtu:
        receive_rtu();
        break;
    case dreq:
        if (mad.attribute<Dreq>(message_offset).get(Dreq::remote_qpn) == local_qp_) {
            receive_dreq(mad.get(wire::Mad::transaction));
        }
        break;
    default:
        if (attribute == drep && (state_ == State::dreq_sent || state_ == State::dreq_received)) {
            const bool was_awaited = state_ == State::dreq_sent && observer != nullptr;
            enter_timewait();
            if (was_awaited) {
                observer->disconnected(0);
            }
        }
    }
}

/// Linux allows the program 68 s.
void Connection::ask_for_time(Subject subject) {
    auto mra = make<Mra>();
    mra.set(Mra::subject, subject);
    mra.set(Mra::service_time, 24);
    send(mra);
}

void Connection::receive_repeated_request() {
    const wire::CmAttribute last = last_sent_.get(wire::Mad::cm_attribute);
    if (state_ == State::req_received && type_ != WEFT_QP_UD) {
        ask_for_time(Subject::req);
    } else if (last == Rep::attribute || last == Rej::attribute || last == SidrRep::attribute) {
        transmit();
    }
}

void Connection::receive(const Mra& mra) {
    const Subject subject = mra.get(Mra::subject);
    if ((state_ == State::req_sent && subject == Subject::req) ||
        (state_ == State::rep_sent && subject == Subject::rep)) {
        manager_.scheduler.start(timer_, wire::timeout_of(mra.get(Mra::service_time)) +
                                             wire::timeout_of(agreed_.timeout));
    }
}

void Connection::receive(const Rej& rej) {
    if (state_ == State::idle || state_ > State::dreq_sent) {
        return;
    }
    if (state_ == State::req_sent || state_ == State::rep_sent || state_ == State::req_received) {
        state_ = State::idle;
        timer_.stop();
    } else {
        enter_timewait();
    }
    if (observer != nullptr) {
        observer->rejected(rej.get(Rej::reason), rej.private_data());
    }
}

void Connection::receive(const Rep& rep) {
    if (state_ == State::established) {
        send(make<Rtu>());
    } else if (state_ == State::rep_received) {
        ask_for_time(Subject::rep);
    } else if (state_ == State::req_sent) {
        state_ = State::rep_received;
        timer_.stop();
        remote_id_ = rep.get(Rep::local_id);
        remote_ca_ = rep.get(Rep::ca_guid);
        has_parameters_ = true;
        const Qpn qp = type_ == WEFT_QP_XRC_INITIATOR ? rep.get(Rep::xrc_qpn) : rep.get(Rep::qpn);
        agreed_.remote_qpn = raw(qp);
        agreed_.send_psn = raw(rep.get(Rep::starting_psn));
        agreed_.read_depth = rep.get(Rep::responder_resources);
        agreed_.responder_depth = rep.get(Rep::initiator_depth);
        agreed_.rnr_retry = rep.get(Rep::rnr_retry_count);
        agreed_.timeout = ack_timeout(rep.get(Rep::ack_delay), agreed_.timeout - 1);
        observer->replied({.qp = qp,
                           .responder_resources = agreed_.responder_depth,
                           .initiator_depth = agreed_.read_depth,
                           .rnr_retry_count = agreed_.rnr_retry,
                           .flow_control = rep.get(Rep::flow_control),
                           .srq = rep.get(Rep::srq),
                           .private_data = rep.private_data()});
    }
}

void Connection::receive(const SidrRep& rep) {
    if (state_ != State::req_sent) {
        return;
    }
    state_ = State::idle;
    timer_.stop();
    if (rep.get(SidrRep::status) != SidrRep::success) {
        observer->rejected(rep.get(SidrRep::status), rep.private_data());
    } else {
        observer->replied({.qp = rep.get(SidrRep::qpn),
                           .qkey = rep.get(SidrRep::qkey),
                           .private_data = rep.private_data()});
    }
}

void Connection::receive_rtu() {
    if (state_ == State::rep_sent) {
        state_ = State::established;
        timer_.stop();
        observer->established();
    }
}

/// The program answers by disconnect(), once it has stopped its QP.
void Connection::receive_dreq(uint64_t transaction) {
    if (state_ == State::rep_sent || state_ == State::established || state_ == State::dreq_sent) {
        transaction_ = transaction;
        state_ = State::dreq_received;
        timer_.stop();
        observer != nullptr ? observer->disconnected(0) : disconnect();
    } else if (state_ == State::timewait || state_ == State::idle) {
        manager_.send(route_.address, cm_mad(make<Drep>(), transaction));
    }
}

} // namespace weft::kernel
