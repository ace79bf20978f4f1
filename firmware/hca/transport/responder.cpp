// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"

namespace weft::hca {

using namespace wire;

void Responder::start(Psn first) {
    expected_ = first;
    if (qp_.is_reliable()) {
        replies_.start();
        atomic_results_.set_capacity(limits::read_depth);
    }
}

void Responder::receive(link::Packet& packet) {
    if (qp_.is_reliable()) {
        const Psn before = expected_;
        receive_reliable(packet);
        if (early_ && expected_ != before) {
            release_early();
        }
    } else {
        receive_unreliable(packet);
    }
}

void Responder::receive_reliable(link::Packet& packet) {
    if (is_before(packet.psn(), expected_)) {
        receive_duplicate(packet);
        return;
    }
    if (packet.psn() != expected_) {
        EarlyPackets::hold(early_, qp_, packet, packet.psn(), [this] { report_loss(); });
        return;
    }
    const Verdict verdict = execute(packet);
    if (verdict == Verdict::done && qp_.state() == WEFT_QPS_ERROR) { // its CQE could not be written
        replies_.acknowledge(packet.psn(), msn_, AckKind::nak, raw(Nak::operation));
        return;
    }
    nak_sent_ = verdict != Verdict::done;
    if (verdict != Verdict::done) {
        refuse(packet, verdict);
        return;
    }
    const bool is_read = packet.operation() == Operation::read_request;
    expected_ = expected_ + (is_read ? packets_for(packet.reth.get(Reth::length), qp_.mtu()) : 1);
    msn_ += packet.traits()(ends_message) ? 1 : 0;
    if (packet.traits()(is_send | is_write) &&
        (packet.bth.get(Bth::ack_request) || replies_.has_nak())) {
        replies_.acknowledge(packet.psn(), msn_);
    }
    if (packet.followers != 0) {
        take_followers(packet);
    }
}

[[gnu::noinline]] void Responder::release_early() {
    early_->release([this](link::Packet& packet) {
        if (packet.psn() != expected_) {
            return is_before(packet.psn(), expected_); // a duplicate is dropped
        }
        if (qp_.state() != WEFT_QPS_ERROR) {
            receive_reliable(packet);
        }
        return true;
    });
}

void Responder::report_loss() {
    if (qp_.state() != WEFT_QPS_ERROR && !std::exchange(nak_sent_, true)) {
        qp_.count(WEFT_COUNTER_OUT_OF_SEQUENCE);
        replies_.acknowledge(expected_, msn_, AckKind::nak, raw(Nak::sequence));
    }
}

void Responder::receive_unreliable(link::Packet& packet) {
    if (packet.psn() != expected_) {
        qp_.count(WEFT_COUNTER_OUT_OF_SEQUENCE);
    }
    if ((packet.psn() != expected_ || packet.traits()(starts_message)) &&
        std::exchange(in_progress_, InProgress::nothing) != InProgress::nothing) {
        receiver_.drop_message(WEFT_WC_REMOTE_INVALID_REQUEST);
    }
    expected_ = packet.psn() + 1;
    const Verdict verdict = execute(packet);
    in_progress_ = verdict == Verdict::done ? in_progress_ : InProgress::nothing;
    if (verdict == Verdict::bad_receive) {
        receiver_.fail_unreliable(receive_status_);
    } else if (verdict != Verdict::done) {
        receiver_.drop_message(verdict == Verdict::denied ? WEFT_WC_LOCAL_ACCESS
                                                          : WEFT_WC_REMOTE_INVALID_REQUEST);
    } else if (packet.followers != 0) {
        take_followers(packet);
    }
}

void Responder::receive_duplicate(const link::Packet& packet) {
    qp_.count(WEFT_COUNTER_DUPLICATE_REQUESTS);
    if (packet.traits()(is_send | is_write)) {
        if (!replies_.has_nak()) {
            replies_.acknowledge(expected_ - 1, msn_);
        }
        return;
    }
    replies_.forget_from(packet.psn(), expected_);
    if (packet.operation() == Operation::read_request) {
        // Reading changes nothing, so it is simply done again, if the key still allows it.
        const uint32_t packets = packets_for(packet.reth.get(Reth::length), qp_.mtu());
        if (packets <= expected_ - packet.psn() && find_target(packet)) {
            read(packet);
        }
    } else if (!packet.traits()(has_atomic_eth)) {
        replies_.respond({.psn = packet.psn(), .msn = msn_, .is_repeat = true});
    } else if (const auto saved = std::ranges::find(atomic_results_, packet.psn(),
                                                    &std::pair<Psn, uint64_t>::first);
               saved != atomic_results_.end()) {
        replies_.respond({.psn = packet.psn(),
                          .msn = msn_,
                          .is_atomic = true,
                          .is_repeat = true,
                          .original = saved->second});
    }
}

/// Anything but a missing receive or page ends the connection. The error is reported in the receive
/// that the message was using if there is one, and otherwise as an event.
void Responder::refuse(const link::Packet& packet, Verdict verdict) {
    if ((verdict == Verdict::not_ready || verdict == Verdict::lacks_page) &&
        qp_.state() != WEFT_QPS_ERROR) {
        replies_.acknowledge(packet.psn(), msn_, AckKind::receiver_not_ready,
                             verdict == Verdict::lacks_page ? qp_.paging->next_rnr_timer()
                                                            : qp_.attributes().rnr_timer);
        return;
    }
    if (verdict == Verdict::bad_invalidate) { // class J: no NAK has a code for it, so none is sent
        receiver_.fail(WEFT_WC_BIND);
        return;
    }
    Nak nak = Nak::operation;
    weft_wc_status status = receive_status_;
    weft_event_type event = WEFT_EVENT_QP_REQUEST_ERROR;
    if (verdict == Verdict::denied) {
        nak = Nak::access;
        status = WEFT_WC_LOCAL_ACCESS;
        event = WEFT_EVENT_QP_ACCESS_ERROR;
    } else if (verdict == Verdict::invalid) {
        nak = Nak::invalid_request;
        status = WEFT_WC_REMOTE_INVALID_REQUEST;
    } else if (status == WEFT_WC_LOCAL_LENGTH) {
        nak = Nak::invalid_request;
    }
    replies_.acknowledge(packet.psn(), msn_, AckKind::nak, raw(nak));
    if (receiver_.is_holding()) {
        receiver_.fail(status);
    } else {
        qp_.count(WEFT_COUNTER_RESPONDER_ERRORS);
        qp_.fail_with_event(event);
    }
}

} // namespace weft::hca
