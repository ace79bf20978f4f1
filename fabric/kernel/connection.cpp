// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a connection does for its own program. connection_messages.cpp has what it does for the
// peer.
#include "kernel/connection_manager.hpp"
#include "wire/codes.hpp"

namespace weft::kernel {
namespace {

using namespace wire::cm;

/// As in Linux: a peer has 4.3 s to answer, and is asked 16 times.
constexpr uint8_t response_time_code = 20;
constexpr uint8_t cm_retries = 15;

} // namespace

Connection::Connection(ConnectionManager& manager, uint32_t id, const Route& route,
                       weft_qp_type type)
    : manager_(manager), route_(route), type_(type), local_id_(id), transaction_(id) {
    const uint8_t lifetime = std::min<uint8_t>(route.path.get(wire::PathRecord::lifetime), 30);
    agreed_ = {.path = route.address,
               .recv_psn = manager.random() & mask24,
               .mtu = raw(route.path.get(wire::PathRecord::mtu)),
               .timeout = static_cast<uint8_t>(lifetime + 1)};
    response_time_ = (2 * wire::timeout_of(lifetime)) + wire::timeout_of(response_time_code);
}

weft_qp_attr Connection::attributes(weft_qp_state state) const {
    const bool responds = type_ == WEFT_QP_RC || type_ == WEFT_QP_XRC_TARGET;
    const bool requests = type_ == WEFT_QP_RC || type_ == WEFT_QP_XRC_INITIATOR;
    weft_qp_attr result = agreed_;
    result.state = state;
    result.mask = WEFT_ATTR_STATE;
    require(state_ != State::idle && state_ < State::dreq_sent &&
            (state == WEFT_QPS_INIT || has_parameters_));
    if (state == WEFT_QPS_INIT) {
        result.mask |= WEFT_ATTR_ACCESS | WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_PORT;
        result.access = WEFT_ACCESS_REMOTE_WRITE;
        if (agreed_.responder_depth != 0) {
            result.access |=
                WEFT_ACCESS_REMOTE_READ | WEFT_ACCESS_REMOTE_ATOMIC | WEFT_ACCESS_FLUSH_GLOBAL;
        }
    } else if (state == WEFT_QPS_RTR) {
        result.mask |= WEFT_ATTR_PATH | WEFT_ATTR_MTU | WEFT_ATTR_REMOTE_QPN | WEFT_ATTR_RECV_PSN;
        result.mask |= responds ? WEFT_ATTR_RESPONDER_DEPTH | WEFT_ATTR_RNR_TIMER : 0;
    } else {
        require(state == WEFT_QPS_RTS);
        result.mask |= WEFT_ATTR_SEND_PSN;
        result.mask |= responds || requests ? WEFT_ATTR_TIMEOUT : 0;
        result.mask |=
            requests ? WEFT_ATTR_RETRY_COUNT | WEFT_ATTR_RNR_RETRY | WEFT_ATTR_READ_DEPTH : 0;
    }
    return result;
}

void Connection::transmit() const { manager_.send(route_.address, last_sent_); }

template <class Message> void Connection::send_until_answered(const Message& message, State next) {
    state_ = next;
    retries_left_ = cm_retries;
    manager_.scheduler.start(timer_, response_time_);
    send(message);
}

void Connection::time_out() {
    if (state_ == State::timewait || state_ == State::idle) {
        state_ = State::idle;
        observer != nullptr ? observer->left_timewait() : manager_.forget(*this);
    } else if (retries_left_ != 0 && observer != nullptr) {
        --retries_left_;
        manager_.scheduler.start(timer_, response_time_);
        transmit();
    } else if (state_ == State::dreq_sent) {
        enter_timewait();
        if (observer != nullptr) {
            observer->disconnected(ETIMEDOUT);
        }
    } else if (observer != nullptr) {
        state_ = State::idle;
        observer->unreachable();
    }
}

void Connection::enter_timewait() {
    state_ = State::timewait;
    manager_.scheduler.start(timer_, wire::timeout_of(agreed_.timeout));
}

void Connection::connect(uint64_t service_id, const Offer& offer) {
    require(state_ == State::idle);
    if (type_ != WEFT_QP_UD) {
        send_req(service_id, offer);
        return;
    }
    auto request = make<SidrReq>(offer.private_data);
    request.set(SidrReq::pkey, route_.path.get(wire::PathRecord::pkey));
    request.set(SidrReq::service_id, service_id);
    send_until_answered(request, State::req_sent);
}

void Connection::send_req(uint64_t service_id, const Offer& offer) {
    using wire::PathRecord;
    const PathRecord& path = route_.path;
    const bool is_local = path.get(PathRecord::hop_limit) <= 1;
    auto req = make<Req>(offer.private_data);
    local_qp_ = offer.qp;
    agreed_.responder_depth = offer.responder_resources;
    agreed_.retry_count = std::min<uint8_t>(offer.retry_count, 7);
    req.set(Req::service_id, service_id);
    req.set(Req::ca_guid, manager_.guid());
    req.set(Req::qpn, offer.qp);
    req.set(Req::initiator_depth, offer.initiator_depth);
    req.set(Req::remote_response_time, response_time_code);
    req.set(Req::local_response_time, response_time_code);
    req.set(Req::cm_retries, cm_retries);
    req.set(Req::transport, type_ == WEFT_QP_UC ? Req::uc : Req::rc);
    req.set(Req::xrc, type_ == WEFT_QP_XRC_INITIATOR);
    req.set(Req::flow_control, offer.flow_control);
    req.set(Req::starting_psn, Psn{agreed_.recv_psn});
    if (type_ != WEFT_QP_XRC_INITIATOR) {
        req.set(Req::responder_resources, offer.responder_resources);
        req.set(Req::retry_count, agreed_.retry_count);
        req.set(Req::rnr_retry_count, std::min<uint8_t>(offer.rnr_retry_count, 7));
        req.set(Req::srq, offer.srq);
    }
    req.set(Req::pkey, path.get(PathRecord::pkey));
    req.set(Req::mtu, path.get(PathRecord::mtu));
    // A LID means nothing in another subnet. The receiver then takes those of the packet.
    req.set(Req::local_lid, is_local ? path.get(PathRecord::slid) : Lid::permissive);
    req.set(Req::remote_lid, is_local ? path.get(PathRecord::dlid) : Lid::permissive);
    req.set(Req::subnet_local, is_local);
    req.set(Req::local_gid, path.get(PathRecord::sgid));
    req.set(Req::remote_gid, path.get(PathRecord::dgid));
    req.set(Req::flow_label, path.get(PathRecord::flow_label));
    req.set(Req::rate, path.get(PathRecord::rate));
    req.set(Req::traffic_class, path.get(PathRecord::traffic_class));
    req.set(Req::hop_limit, path.get(PathRecord::hop_limit));
    req.set(Req::sl, path.get(PathRecord::sl));
    req.set(Req::ack_timeout, ack_timeout(hca::limits::ack_delay, path.get(PathRecord::lifetime)));
    send_until_answered(req, State::req_sent);
}

void Connection::accept(const Offer& offer) {
    require(state_ == State::req_received || state_ == State::rep_received);
    if (state_ == State::rep_received) {
        send(make<Rtu>());
        state_ = State::established;
    } else if (type_ == WEFT_QP_UD) {
        send_sidr_rep(SidrRep::success, offer);
        state_ = State::idle;
    } else {
        send_rep(offer);
    }
}

void Connection::send_rep(const Offer& offer) {
    auto rep = make<Rep>(offer.private_data);
    local_qp_ = offer.qp;
    agreed_.responder_depth = offer.responder_resources;
    agreed_.read_depth = offer.initiator_depth;
    rep.set(Rep::starting_psn, Psn{agreed_.recv_psn});
    rep.set(Rep::responder_resources, offer.responder_resources);
    rep.set(Rep::ack_delay, hca::limits::ack_delay);
    rep.set(Rep::rnr_retry_count, std::min<uint8_t>(offer.rnr_retry_count, 7));
    rep.set(Rep::ca_guid, manager_.guid());
    if (type_ == WEFT_QP_XRC_TARGET) {
        rep.set(Rep::xrc_qpn, offer.qp);
        rep.set(Rep::srq, true);
    } else {
        rep.set(Rep::qpn, offer.qp);
        rep.set(Rep::initiator_depth, offer.initiator_depth);
        rep.set(Rep::flow_control, offer.flow_control);
        rep.set(Rep::srq, offer.srq);
    }
    send_until_answered(rep, State::rep_sent);
}

void Connection::send_sidr_rep(SidrRep::Status status, const Offer& offer) {
    auto rep = make<SidrRep>(offer.private_data);
    rep.set(SidrRep::local_id, remote_id_);
    rep.set(SidrRep::remote_id, 0);
    rep.set(SidrRep::status, status);
    rep.set(SidrRep::qpn, offer.qp);
    rep.set(SidrRep::service_id, service_id_);
    rep.set(SidrRep::qkey, offer.qkey);
    send(rep);
}

void Connection::reject(Rej::Reason reason, std::span<const std::byte> private_data) {
    if (type_ == WEFT_QP_UD) {
        require(state_ == State::req_received);
        send_sidr_rep(reason == Rej::invalid_service_id ? SidrRep::unsupported : SidrRep::rejected,
                      {.private_data = private_data});
    } else {
        require(state_ != State::idle && state_ < State::established);
        auto rej = make<Rej>(private_data);
        const Subject other = state_ == State::rep_received ? Subject::rep : Subject::other;
        rej.set(Rej::subject, state_ == State::req_received ? Subject::req : other);
        rej.set(Rej::reason, reason);
        if (reason == Rej::timeout) {
            rej.set(Rej::info_length, sizeof(Guid));
            rej.set(Rej::ca_guid, manager_.guid());
        }
        send(rej);
    }
    state_ = State::idle;
    timer_.stop();
}

void Connection::note_first_packet() {
    require(state_ == State::rep_sent, state_ == State::established ? EISCONN : EINVAL);
    receive_rtu();
}

void Connection::disconnect() {
    if (state_ == State::established) {
        auto dreq = make<Dreq>();
        dreq.set(Dreq::remote_qpn, Qpn{agreed_.remote_qpn});
        transaction_ = uint64_t{1} << 32 | local_id_;
        send_until_answered(dreq, State::dreq_sent);
    } else if (state_ == State::dreq_received) {
        send(make<Drep>());
        enter_timewait();
    }
}

void Connection::release() {
    observer = nullptr;
    if (state_ == State::req_sent && type_ == WEFT_QP_UD) {
        state_ = State::idle;
    } else if (state_ != State::idle && state_ < State::established) {
        reject(state_ == State::req_sent ? Rej::timeout : Rej::consumer);
    }
    disconnect();
    if (state_ == State::idle) {
        manager_.scheduler.start(timer_, remote_id_ != 0 ? 2 * response_time_ : link::Time{});
    }
}

} // namespace weft::kernel
