// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The QP state machine:
//
//     RESET -> INIT -> RTR -> RTS <-> SQD        any state -> RESET or ERROR
//                              ^--> SQE (unreliable QPs, after a failed send)
#include "hca/resources.hpp"

namespace weft::hca {
namespace {

struct Transition {
    weft_qp_state from;
    weft_qp_state to;
    uint32_t may_set;
};

constexpr uint32_t at_init =
    WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_PORT | WEFT_ATTR_QKEY | WEFT_ATTR_ACCESS;
constexpr uint32_t while_running = WEFT_ATTR_QKEY | WEFT_ATTR_ACCESS | WEFT_ATTR_ALTERNATE |
                                   WEFT_ATTR_RNR_TIMER | WEFT_ATTR_MIGRATION;
constexpr uint32_t for_requester =
    WEFT_ATTR_TIMEOUT | WEFT_ATTR_RETRY_COUNT | WEFT_ATTR_RNR_RETRY | WEFT_ATTR_READ_DEPTH;
constexpr uint32_t for_responder =
    WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_PATH | WEFT_ATTR_RESPONDER_DEPTH;

constexpr std::array transitions{
    Transition{WEFT_QPS_RESET, WEFT_QPS_INIT, at_init},
    Transition{WEFT_QPS_INIT, WEFT_QPS_INIT, at_init},
    Transition{WEFT_QPS_INIT, WEFT_QPS_RTR,
               while_running | for_responder | WEFT_ATTR_MTU | WEFT_ATTR_REMOTE_QPN |
                   WEFT_ATTR_RECV_PSN},
    Transition{WEFT_QPS_RTR, WEFT_QPS_RTS, while_running | for_requester | WEFT_ATTR_SEND_PSN},
    Transition{WEFT_QPS_RTS, WEFT_QPS_RTS, while_running},
    Transition{WEFT_QPS_RTS, WEFT_QPS_SQD, WEFT_ATTR_NOTIFY_DRAINED},
    Transition{WEFT_QPS_SQD, WEFT_QPS_SQD,
               while_running | for_requester | for_responder | WEFT_ATTR_PORT},
    Transition{WEFT_QPS_SQD, WEFT_QPS_RTS, while_running},
    Transition{WEFT_QPS_SQE, WEFT_QPS_RTS, while_running},
};

/// The attributes that a transition may set, if there is such a transition.
std::optional<uint32_t> allowed(weft_qp_state from, uint8_t to) {
    if (to == WEFT_QPS_RESET || to == WEFT_QPS_ERROR) {
        return 0;
    }
    for (const Transition& transition : transitions) {
        if (transition.from == from && transition.to == to) {
            return transition.may_set;
        }
    }
    return std::nullopt;
}

weft_qp_attr merge(weft_qp_attr into, const weft_qp_attr& change) {
    const auto take = [&change](uint32_t bit, auto& field, const auto& value) {
        if ((change.mask & bit) != 0) {
            field = value;
        }
    };
    weft_address path = change.path;
    path.port = into.path.port;
    path.pkey_index = into.path.pkey_index;
    take(WEFT_ATTR_PATH, into.path, path);
    take(WEFT_ATTR_PORT, into.path.port, change.path.port);
    take(WEFT_ATTR_PKEY_INDEX, into.path.pkey_index, change.path.pkey_index);
    take(WEFT_ATTR_STATE, into.state, change.state);
    take(WEFT_ATTR_NOTIFY_DRAINED, into.notify_drained, change.notify_drained);
    take(WEFT_ATTR_ACCESS, into.access, change.access);
    take(WEFT_ATTR_QKEY, into.qkey, change.qkey);
    take(WEFT_ATTR_MTU, into.mtu, change.mtu);
    take(WEFT_ATTR_TIMEOUT, into.timeout, change.timeout);
    take(WEFT_ATTR_RETRY_COUNT, into.retry_count, change.retry_count);
    take(WEFT_ATTR_RNR_RETRY, into.rnr_retry, change.rnr_retry);
    take(WEFT_ATTR_RNR_TIMER, into.rnr_timer, change.rnr_timer);
    take(WEFT_ATTR_READ_DEPTH, into.read_depth, change.read_depth);
    take(WEFT_ATTR_RESPONDER_DEPTH, into.responder_depth, change.responder_depth);
    take(WEFT_ATTR_ALTERNATE, into.alternate, change.alternate);
    take(WEFT_ATTR_ALTERNATE, into.alternate_timeout, change.alternate_timeout);
    take(WEFT_ATTR_MIGRATION, into.migration, change.migration);
    take(WEFT_ATTR_REMOTE_QPN, into.remote_qpn, change.remote_qpn & mask24);
    take(WEFT_ATTR_RECV_PSN, into.recv_psn, change.recv_psn & mask24);
    take(WEFT_ATTR_SEND_PSN, into.send_psn, change.send_psn & mask24);
    return into;
}

bool is_valid(const weft_qp_attr& a, Resources& resources, bool sets_alternate) {
    const auto is_usable = [&](const weft_address& path) {
        return resources.node.has_port(path.port) && resources.egress(path.port).is_valid(path);
    };
    const bool needs_alternate = sets_alternate || a.migration != WEFT_MIGRATED;
    return is_usable(a.path) && (!needs_alternate || is_usable(a.alternate)) &&
           weft::is_valid(Mtu{a.mtu}) && a.timeout < 32 && a.alternate_timeout < 32 &&
           a.rnr_timer < 32 && a.retry_count < 8 && a.rnr_retry < 8 &&
           a.read_depth <= limits::read_depth && a.responder_depth <= limits::read_depth &&
           a.migration <= WEFT_MIGRATION_ARMED;
}

} // namespace

weft_cmd_status QueuePair::modify(const weft_qp_attr& change) {
    const weft_qp_state from = state();
    const weft_qp_attr next = merge(attributes_, change);
    const auto may_set = allowed(from, next.state);
    if (!may_set ||
        (from == WEFT_QPS_SQD && next.state == WEFT_QPS_SQD && attributes_.draining != 0)) {
        return WEFT_CMD_BAD_STATE;
    }
    if ((change.mask & ~(*may_set | WEFT_ATTR_STATE)) != 0 ||
        !is_valid(next, resources_, (change.mask & WEFT_ATTR_ALTERNATE) != 0) ||
        (number_ < WEFT_FIRST_QPN && next.path.port != attributes_.path.port)) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    const bool forced_migration =
        attributes_.migration == WEFT_MIGRATION_ARMED && next.migration == WEFT_MIGRATED;
    attributes_ = next;
    egress_ = &resources_.egress(attributes_.path.port);
    if (forced_migration) {
        attributes_.migration = WEFT_MIGRATION_ARMED;
        migrate();
    }
    enter(from, change);
    return WEFT_CMD_OK;
}

void QueuePair::enter(weft_qp_state from, const weft_qp_attr& change) {
    if (paging) {
        paging->forget_refusal();
    }
    if (state() == WEFT_QPS_RESET) {
        reset();
    } else if (state() == WEFT_QPS_ERROR) {
        if (responder_) {
            responder_->stop();
        }
        finish_later();
    } else if (state() == WEFT_QPS_RTR && responder_) {
        responder_->start(Psn{attributes_.recv_psn});
    } else if (state() == WEFT_QPS_RTS && requester_) {
        attributes_.draining = 0;
        if (from == WEFT_QPS_RTR) {
            requester_->start(Psn{attributes_.send_psn});
        }
        requester_->wake();
    } else if (state() == WEFT_QPS_SQD && from == WEFT_QPS_RTS) {
        attributes_.draining = 1;
        attributes_.notify_drained =
            (change.mask & WEFT_ATTR_NOTIFY_DRAINED) != 0 ? change.notify_drained : 0;
        if (!requester_ || requester_->is_idle()) {
            send_queue_drained();
        }
    }
}

weft_qp_attr QueuePair::query() const {
    weft_qp_attr result = attributes_;
    result.send_psn = requester_ ? raw(requester_->next_psn()) : result.send_psn;
    result.recv_psn = responder_ ? raw(responder_->expected_psn()) : result.recv_psn;
    return result;
}

void QueuePair::send_queue_drained() {
    if (state() == WEFT_QPS_SQD && std::exchange(attributes_.draining, 0) != 0 &&
        attributes_.notify_drained != 0) {
        resources_.raise(WEFT_EVENT_QP_DRAINED, number_);
    }
}

void QueuePair::fail() {
    attributes_.state = WEFT_QPS_ERROR;
    finish_later();
}

void QueuePair::fail_with_event(weft_event_type event) {
    if (state() != WEFT_QPS_ERROR) {
        resources_.raise(event, number_);
        fail();
    }
}

void QueuePair::fail_send() {
    if (is_reliable() || state() == WEFT_QPS_ERROR) {
        fail();
    } else {
        attributes_.state = WEFT_QPS_SQE;
        finish_later();
    }
}

bool QueuePair::migrate() {
    if (attributes_.migration != WEFT_MIGRATION_ARMED) {
        return false;
    }
    attributes_.path = attributes_.alternate;
    attributes_.timeout = attributes_.alternate_timeout;
    attributes_.migration = WEFT_MIGRATED;
    egress_ = &resources_.egress(attributes_.path.port);
    resources_.raise(WEFT_EVENT_QP_MIGRATED, number_);
    return true;
}

} // namespace weft::hca
