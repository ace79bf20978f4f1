// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"
#include "wire/codes.hpp"

namespace weft::hca {

using namespace wire;

bool Receiver::hold(SharedReceiveQueue* named) {
    if (is_holding()) {
        return true;
    }
    using Taken = ReceiveQueue::Taken;
    Taken taken = Taken::empty;
    if (named != nullptr) {
        cq_ = named->xrc_cq.get();
        taken = named->take(receive_);
    } else if (own_) {
        taken = own_->take(receive_);
    } else if (shared_ != nullptr) {
        taken = shared_->take(receive_);
    }
    if (taken == Taken::fault) {
        qp_.fail_with_event(WEFT_EVENT_QP_FATAL);
    } else if (taken == Taken::empty) {
        qp_.count(WEFT_COUNTER_OUT_OF_BUFFER);
    } else if (receive_.status == WEFT_WC_SUCCESS) {
        receive_.status = qp_.resources().injected_status(qp_, WorkQueue::receive);
    }
    return taken == Taken::yes;
}

std::optional<weft_wc_status> Receiver::fill(uint32_t offset, const Payload& data,
                                             bool ends_message) {
    if (receive_.status != WEFT_WC_SUCCESS) {
        return receive_.status;
    }
    if (uint64_t{offset} + data.size() >
        std::min<uint64_t>(receive_.buffers.length(), max_message)) {
        return WEFT_WC_LOCAL_LENGTH;
    }
    Right right = qp_.right(WEFT_ACCESS_LOCAL_WRITE);
    right.pd = receive_.pd;
    if (receive_.buffers.scatter(qp_.resources().keys, right, offset, data, ends_message)) {
        return WEFT_WC_SUCCESS;
    }
    return qp_.awaits_page() ? std::nullopt : std::optional{WEFT_WC_LOCAL_PROTECTION};
}

void Receiver::complete(const link::Packet& last, weft_cqe completion) {
    if (last.traits()(has_immediate)) {
        completion.flags |= WEFT_WC_WITH_IMM;
        completion.imm = boost::endian::native_to_big(last.immediate.get(Immediate::data));
    } else if (last.traits()(has_ieth)) {
        completion.flags |= WEFT_WC_WITH_INV;
        completion.invalidated_key = raw(last.immediate.get(Immediate::key));
    }
    completion.slid = raw(last.lrh.get(Lrh::slid));
    completion.sl = static_cast<uint8_t>(last.lrh.get(Lrh::sl));
    completion.path_bits = raw(last.lrh.get(Lrh::dlid)) & qp_.egress().end_port().path_mask();
    release(completion, last.bth.get(Bth::solicited));
}

void Receiver::release(weft_cqe completion, bool solicited) {
    receive_.unlink();
    completion.cookie = receive_.cookie;
    completion.tag = receive_.tag;
    qp_.complete(cq_, completion, solicited);
}

void Receiver::fail(weft_wc_status status) {
    qp_.count(WEFT_COUNTER_RESPONDER_ERRORS);
    failure_ = status;
    qp_.fail();
}

void Receiver::drop_message(weft_wc_status status) {
    if (shared_ != nullptr && is_holding()) {
        release({.opcode = WEFT_WC_OP_RECV, .status = static_cast<uint8_t>(status)}, false);
    }
}

void Receiver::fail_unreliable(weft_wc_status status) {
    if (status == WEFT_WC_LOCAL_LENGTH && receive_.status == WEFT_WC_SUCCESS) {
        qp_.count(WEFT_COUNTER_RESPONDER_ERRORS);
        drop_message(status);
    } else {
        fail(status);
    }
}

void Receiver::flush() {
    if (is_holding()) {
        release({.opcode = WEFT_WC_OP_RECV, .status = static_cast<uint8_t>(failure_)}, false);
    }
    if (own_) {
        ReceiveQueue& queue = *own_;
        queue.start_flushing();
        for (uint32_t count = 1; queue.take(receive_) == ReceiveQueue::Taken::yes; ++count) {
            release({.opcode = WEFT_WC_OP_RECV, .status = WEFT_WC_FLUSHED}, false);
            if (count == limits::flushed_at_once) {
                qp_.finish_later();
                break;
            }
        }
    } else if (!std::exchange(last_wqe_reported_, true)) {
        // An SRQ's receives stay for other QPs. The "last WQE reached" event tells software that
        // this QP takes no more of them.
        qp_.resources().raise(WEFT_EVENT_QP_LAST_WQE, qp_.number());
    }
}

unsigned Receiver::credit_code() {
    return own_ ? wire::credit_code(own_->available()) : no_credit_count;
}

} // namespace weft::hca
