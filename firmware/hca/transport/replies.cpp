// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"

namespace weft::hca {
namespace {

using namespace wire;

Aeth make_aeth(uint32_t msn, AckKind kind = AckKind::ack, unsigned code = 0) {
    Aeth aeth;
    aeth.set(Aeth::kind, kind);
    aeth.set(Aeth::code, code);
    aeth.set(Aeth::msn, msn);
    return aeth;
}

Operation read_response(bool first, bool last) {
    using enum Operation;
    if (first) {
        return last ? read_response_only : read_response_first;
    }
    return last ? read_response_last : read_response_middle;
}

} // namespace

void Replies::wake() { qp_.egress().request(*this, qp_.sl()); }

bool Replies::make_room(size_t depth) {
    while (responses_.size() >= depth && !responses_.empty() && responses_.front().is_repeat) {
        responses_.pop_front();
    }
    return responses_.size() < depth;
}

void Replies::respond(const Response& response) {
    if (!responses_.full()) {
        responses_.push_back(response);
        ack_.reset();
        wake();
    }
}

void Replies::forget_from(Psn psn, Psn expected) {
    while (!responses_.empty()) {
        const Response& newest = responses_.back();
        const Psn last = newest.psn + (packets_for(newest.length, qp_.mtu()) - 1);
        if (expected - last > expected - psn) {
            return;
        }
        responses_.pop_back();
    }
}

void Replies::acknowledge(Psn psn, uint32_t msn, AckKind kind, unsigned code) {
    ack_ = {psn, make_aeth(msn, kind, code)};
    wake();
}

std::optional<Headers> Replies::owed_reply() const {
    if (responses_.empty() && !ack_) {
        return std::nullopt;
    }
    return *qp_.make_packet(Operation::acknowledge, Psn{});
}

/// This goes on in the error state, so that the NAK which explains the error gets out.
void Replies::send() {
    while ((!responses_.empty() || ack_) && qp_.egress().admit(*this, qp_.sl(), qp_.throttle)) {
        if (!responses_.empty()) {
            send_response(responses_.front());
        } else if (const auto ack = std::exchange(ack_, std::nullopt)) {
            send_with(qp_.make_packet(Operation::acknowledge, ack->psn), ack->aeth);
        }
    }
}

void Replies::send_response(Response& response) {
    const uint32_t size = std::min(response.length, bytes(qp_.mtu()));
    const bool last = size == response.length;
    link::PacketPtr packet = qp_.make_packet(
        response.is_atomic ? Operation::atomic_acknowledge : read_response(!response.started, last),
        response.psn);
    if (response.is_atomic) {
        packet->atomic_ack.set(AtomicAckEth::original, response.original);
    } else if (size != 0 &&
               !gather(qp_.resources().keys, response.right, response.key, response.address, size,
                       packet->payload, {response.started ? size : 0, response.length - size})) {
        fail_response(response, size);
        return;
    }
    if (response.started && !last) {
        qp_.egress().couple(*packet, packets_for(response.length, qp_.mtu()) - 2,
                            [&](uint32_t more, Payload& payload) {
                                return gather(qp_.resources().keys, response.right, response.key,
                                              response.address + size, more, payload,
                                              {size, response.length - size - more});
                            });
    }
    const uint32_t count = packet->count();
    send_with(std::move(packet), make_aeth(response.msn));
    if (last) {
        responses_.pop_front();
        return;
    }
    response.started = true;
    response.psn = response.psn + count;
    response.address += uint64_t{count} * size;
    response.length -= count * size;
}

/// Handles a read response whose next `size` bytes could not be read from memory.
[[gnu::noinline]] void Replies::fail_response(const Response& response, uint32_t size) {
    if (qp_.awaits_page(response.length - size)) { // the requester will ask again from here
        put_off_ = response.psn;
        acknowledge(response.psn, response.msn, AckKind::receiver_not_ready,
                    qp_.paging->next_rnr_timer());
        responses_.clear();
    } else if (response.is_repeat && put_off_ != response.psn) {
        responses_.pop_front(); // the key may have been invalidated since the first response
    } else {
        acknowledge(response.psn, response.msn, AckKind::nak, raw(Nak::access));
        responses_.clear();
        qp_.count(WEFT_COUNTER_RESPONDER_ERRORS);
        qp_.fail_with_event(WEFT_EVENT_QP_ACCESS_ERROR);
    }
}

void Replies::send_with(link::PacketPtr packet, Aeth aeth) {
    if (packet->traits()(has_aeth) && aeth.get(Aeth::kind) == AckKind::ack) {
        aeth.set(Aeth::code, receiver_.credit_code());
    }
    packet->aeth = aeth;
    if (std::exchange(owes_becn_, false)) {
        packet->bth.set(Bth::becn, true);
    }
    qp_.egress().send(std::move(packet));
}

} // namespace weft::hca
