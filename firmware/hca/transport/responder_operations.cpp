// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the responder does for each kind of request, once its PSN is the expected one.
#include "hca/resources.hpp"

namespace weft::hca {

using namespace wire;

Responder::Verdict Responder::execute(const link::Packet& packet) {
    const Traits traits = packet.traits();
    if (!is_in_sequence(packet) || !find_target(packet)) {
        return Verdict::invalid;
    }
    if (traits(is_write)) {
        return write(packet);
    }
    if (traits(is_send)) {
        return send(packet);
    }
    if (!replies_.make_room(qp_.attributes().responder_depth)) {
        return Verdict::invalid;
    }
    switch (packet.operation()) {
    case Operation::read_request:
        qp_.count(WEFT_COUNTER_READ_REQUESTS);
        return read(packet);
    case Operation::flush:
        return flush(packet);
    case Operation::atomic_write:
        return atomic_write(packet);
    default:
        qp_.count(WEFT_COUNTER_ATOMIC_REQUESTS);
        return atomic(packet);
    }
}

/// A message is first, middle, ..., last packets of one kind, and all but the last are full.
bool Responder::is_in_sequence(const link::Packet& packet) const {
    const Traits traits = packet.traits();
    InProgress needed = InProgress::nothing;
    if (!traits(starts_message)) {
        needed = traits(is_send) ? InProgress::send : InProgress::write;
    }
    const uint32_t size = packet.payload.size();
    return in_progress_ == needed &&
           (traits(ends_message) ? size <= bytes(qp_.mtu()) : size == bytes(qp_.mtu()));
}

bool Responder::find_target(const link::Packet& packet) {
    if (!packet.traits()(has_xrceth)) {
        return true;
    }
    target_ = qp_.resources().srqs.find(packet.xrceth.get(XrcEth::srqn));
    return target_ != nullptr && target_->xrc_cq && target_->xrcd == qp_.xrcd();
}

bool Responder::allows(uint32_t access) const {
    return (qp_.attributes().access & access) == access;
}

/// An XRC target belongs to no protection domain; it borrows that of the queue that a request
/// names.
Right Responder::right(uint32_t access) const {
    Right result = qp_.right(access);
    if (target_ != nullptr) {
        result.pd = target_->queue.pd();
    }
    return result;
}

[[gnu::noinline]] Responder::Verdict Responder::judge_failed_access(uint64_t more) {
    return qp_.awaits_page(more) ? Verdict::lacks_page : Verdict::denied;
}

Responder::Verdict Responder::send(const link::Packet& packet) {
    const Traits traits = packet.traits();
    if (traits(starts_message)) {
        if (!receiver_.hold(target_)) {
            return Verdict::not_ready;
        }
        received_ = 0;
    } else if (!receiver_.is_holding()) {
        return Verdict::invalid;
    }
    const auto status = receiver_.fill(received_, packet.payload, traits(ends_message));
    if (!status) {
        return Verdict::lacks_page;
    }
    if (receive_status_ = *status; receive_status_ != WEFT_WC_SUCCESS) {
        return Verdict::bad_receive;
    }
    in_progress_ = InProgress::send;
    received_ += packet.payload.size();
    if (traits(has_ieth)) {
        qp_.resources().settle_payloads();
        if (!qp_.resources().keys.invalidate(packet.immediate.get(Immediate::key), right(0))) {
            return Verdict::bad_invalidate;
        }
    }
    if (traits(ends_message)) {
        in_progress_ = InProgress::nothing;
        complete_receive(packet, WEFT_WC_OP_RECV);
    }
    return Verdict::done;
}

[[gnu::flatten]] Responder::Verdict Responder::write(const link::Packet& packet) {
    const Traits traits = packet.traits();
    const Keys& keys = qp_.resources().keys;
    const Right writing = right(WEFT_ACCESS_REMOTE_WRITE);
    if (traits(has_immediate)) {
        if (!receiver_.hold(target_)) {
            return Verdict::not_ready;
        }
        if (receive_status_ = receiver_.status(); receive_status_ != WEFT_WC_SUCCESS) {
            return Verdict::bad_receive;
        }
    }
    if (traits(starts_message)) {
        destination_ = packet.reth;
        received_ = 0;
    }
    const Key key = destination_.get(Reth::key);
    const uint64_t address = destination_.get(Reth::address);
    const uint32_t length = destination_.get(Reth::length);
    const uint32_t size = packet.payload.size();
    if (!allows(writing.access) || length > max_message ||
        (traits(ends_message) ? size != length - received_ : size >= length - received_)) {
        return Verdict::invalid;
    }
    // The whole range is checked before its first byte is written. An empty write needs no key.
    const bool starts_long_write = traits(starts_message) && !traits(ends_message);
    if (starts_long_write && !can_reach(keys, writing, key, address, length)) {
        return judge_failed_access();
    }
    if (size != 0 &&
        !scatter(keys, writing, key, address + received_,
                 {packet.payload, 0, size, traits(ends_message), !traits(ends_message)})) {
        return judge_failed_access(length - received_ - size);
    }
    received_ += size;
    in_progress_ = traits(ends_message) ? InProgress::nothing : InProgress::write;
    if (traits(ends_message)) {
        qp_.count(WEFT_COUNTER_WRITE_REQUESTS);
    }
    if (traits(has_immediate)) {
        complete_receive(packet, WEFT_WC_OP_RECV_WRITE_IMM);
    }
    return Verdict::done;
}

/// Writes a train's followers right after `first`, if all of them can be written. Otherwise they
/// are delivered one by one, and the one at fault is refused.
void Responder::take_followers(link::Packet& first) {
    const Payload& data = first.followers_payload;
    const bool placed =
        in_progress_ == InProgress::send
            ? receiver_.fill(received_, data, false) == WEFT_WC_SUCCESS
            : data.size() < destination_.get(Reth::length) - received_ &&
                  scatter(qp_.resources().keys, right(WEFT_ACCESS_REMOTE_WRITE),
                          destination_.get(Reth::key), destination_.get(Reth::address) + received_,
                          {data, 0, data.size(), false, true});
    if (placed) {
        received_ += data.size();
        expected_ = expected_ + std::exchange(first.followers, 0);
    }
}

void Responder::complete_receive(const link::Packet& last, weft_wc_opcode opcode) {
    receiver_.complete(last, {.opcode = static_cast<uint8_t>(opcode),
                              .byte_len = received_,
                              .src_qpn = qp_.attributes().remote_qpn,
                              .pkey_index = qp_.attributes().path.pkey_index});
}

Responder::Verdict Responder::read(const link::Packet& packet) {
    const Replies::Response response{.psn = packet.psn(),
                                     .msn = msn_ + 1,
                                     .is_repeat = packet.psn() != expected_,
                                     .right = right(WEFT_ACCESS_REMOTE_READ),
                                     .key = packet.reth.get(Reth::key),
                                     .length = packet.reth.get(Reth::length),
                                     .address = packet.reth.get(Reth::address)};
    if (!allows(WEFT_ACCESS_REMOTE_READ) || response.length > max_message) {
        return Verdict::invalid;
    }
    // A duplicate read's key is checked only as its response is sent.
    if (response.length != 0 && !response.is_repeat &&
        !can_reach(qp_.resources().keys, response.right, response.key, response.address,
                   response.length)) {
        return judge_failed_access();
    }
    replies_.respond(response);
    return Verdict::done;
}

Responder::Verdict Responder::apply(Atomic& operation, Key key, uint64_t address, uint32_t access) {
    if (!allows(access) || address % sizeof(uint64_t) != 0) {
        return Verdict::invalid;
    }
    const Atomic::Outcome outcome =
        operation.apply(qp_.resources().keys, right(access), key, address);
    if (outcome == Atomic::Outcome::failed) {
        return judge_failed_access();
    }
    return outcome == Atomic::Outcome::done ? Verdict::done : Verdict::invalid;
}

Responder::Verdict Responder::atomic(const link::Packet& packet) {
    const AtomicEth& header = packet.atomic;
    Atomic operation{packet.operation() == Operation::fetch_add ? Atomic::fetch_add
                                                                : Atomic::compare_swap,
                     header.get(AtomicEth::swap_add), header.get(AtomicEth::compare)};
    const Verdict verdict = apply(operation, header.get(AtomicEth::key),
                                  header.get(AtomicEth::address), WEFT_ACCESS_REMOTE_ATOMIC);
    if (verdict == Verdict::done) {
        atomic_results_.push_front({packet.psn(), operation.original});
        replies_.respond({.psn = packet.psn(),
                          .msn = msn_ + 1,
                          .is_atomic = true,
                          .original = operation.original});
    }
    return verdict;
}

/// An atomic write, like a flush, is answered with an empty read response.
Responder::Verdict Responder::atomic_write(const link::Packet& packet) {
    Atomic operation;
    if (packet.payload.size() != sizeof operation.operand ||
        packet.reth.get(Reth::length) != sizeof operation.operand) {
        return Verdict::invalid;
    }
    packet.payload.read(0, as_writable_bytes(std::span{&operation.operand, 1}));
    const Verdict verdict = apply(operation, packet.reth.get(Reth::key),
                                  packet.reth.get(Reth::address), WEFT_ACCESS_REMOTE_WRITE);
    if (verdict == Verdict::done) {
        replies_.respond({.psn = packet.psn(), .msn = msn_ + 1});
    }
    return verdict;
}

/// Earlier writes are in host memory already, so a fence makes them visible everywhere.
Responder::Verdict Responder::flush(const link::Packet& packet) {
    const unsigned placement = packet.feth.get(Feth::placement);
    const unsigned selectivity = packet.feth.get(Feth::selectivity);
    const uint32_t access =
        ((placement & WEFT_FLUSH_GLOBAL) != 0 ? WEFT_ACCESS_FLUSH_GLOBAL : 0) |
        ((placement & WEFT_FLUSH_PERSISTENT) != 0 ? WEFT_ACCESS_FLUSH_PERSISTENT : 0);
    if (access == 0 || selectivity > WEFT_FLUSH_REGION) {
        return Verdict::invalid;
    }
    const Region* region = qp_.resources().keys.find(packet.reth.get(Reth::key), right(access));
    if (region == nullptr ||
        (selectivity == WEFT_FLUSH_RANGE &&
         !region->covers(packet.reth.get(Reth::address), packet.reth.get(Reth::length)))) {
        return Verdict::denied;
    }
    full_fence();
    replies_.respond({.psn = packet.psn(), .msn = msn_ + 1});
    return Verdict::done;
}

} // namespace weft::hca
