// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"
#include "hca/transport/datagram.hpp"
#include "hca/transport/frames.hpp"
#include "link/prefetch.hpp"
#include "wire/ip_offloads.hpp"

namespace weft::hca {
namespace {

using namespace wire;

/// How far the requester's data runs ahead of acknowledgements, in packets. It bounds what one loss
/// wastes.
constexpr uint32_t window = 1024;

/// A long message asks for an ACK this often, so that the window keeps moving.
constexpr uint32_t ack_interval = 256;

} // namespace

void Requester::start(Psn first) {
    messages_.resize(std::min(ring_.depth(), max_messages));
    unacknowledged_ = sending_ = sent_ = unassigned_ = ack_requested_ = first;
}

bool Requester::is_running() const {
    return qp_.state() == WEFT_QPS_RTS || qp_.state() == WEFT_QPS_SQD;
}

void Requester::wake() {
    waiting_ = false;
    if (!qp_.is_datagram()) {
        sl_ = qp_.sl();
    }
    qp_.egress().request(*this, sl_);
}

void Requester::resume() {
    lacks_page_ = false;
    if (std::exchange(dropped_response_, false) && is_running()) {
        backing_off_ = false;
        start_timer();
        rewind();
    } else {
        wake();
    }
}

[[gnu::flatten]] void Requester::send() {
    while (is_running() && !backing_off_ && !lacks_page_ && (loaded_ || load())) {
        waiting_ = must_wait();
        if (waiting_ || !qp_.egress().admit(*this, sl_, qp_.throttle)) {
            return;
        }
        if (next_ == begun_) {
            begin(request_.verb->kind == Verb::local ? execute_locally() : WEFT_WC_SUCCESS);
        }
        if (next_ != begun_ && loaded_) {
            request_.wqe.opcode == WEFT_OP_LSO ? transmit_segment(message(next_))
                                               : transmit(message(next_));
        }
    }
}

void Requester::prefetch() const {
    link::prefetch(&qp_, 3 * 64);
    link::prefetch(this, 8 * 64);
    link::prefetch(messages_.data());
}

/// Reads entry `next_` into `request_`, if there is one that can be sent.
bool Requester::load() {
    for (; next_ != begun_; ++next_) {
        if (message(next_).status != WEFT_WC_SUCCESS) {
            return false;
        }
        if (message(next_).packets != 0) { // a retry does not repeat local operations
            loaded_ = reload(next_, request_);
            return loaded_;
        }
    }
    waiting_ = begun_ - oldest_ == messages_.size();
    if (waiting_ || qp_.state() != WEFT_QPS_RTS) {
        return false;
    }
    std::byte* entry = ring_.entry(next_);
    if (entry == nullptr) {
        qp_.fail_with_event(WEFT_EVENT_QP_FATAL);
        return false;
    }
    if (!ring_.is_posted(entry, next_)) {
        return false;
    }
    weft_wc_status status = request_.load(entry, ring_.stride(), qp_.service());
    if (status == WEFT_WC_SUCCESS && qp_.is_datagram()) {
        status = check_datagram(qp_, request_);
        if (status == WEFT_WC_SUCCESS) {
            sl_ = qp_.type() == WEFT_QP_SMI ? Egress::management_sl
                                            : qp_.egress().sl_of(request_.address);
        }
    }
    if (HcaFaultHook* hook = qp_.resources().node.fault_hook;
        status == WEFT_WC_SUCCESS && hook != nullptr) {
        waiting_ = hook->holds(qp_, *request_.verb, is_idle());
        if (waiting_) {
            return false;
        }
        hook->note_send(qp_, *request_.verb);
        status = qp_.resources().injected_status(qp_, WorkQueue::send);
    }
    loaded_ = status == WEFT_WC_SUCCESS;
    if (!loaded_) {
        begin(status);
    }
    return loaded_;
}

/// Reads a WQE again, and fails the message if software has changed its opcode or length.
[[gnu::noinline]] bool Requester::reload(uint32_t index, WorkRequest& request) {
    Message& known = message(index);
    const std::byte* entry = ring_.entry(index);
    if (entry == nullptr || request.load(entry, ring_.stride(), qp_.service()) != WEFT_WC_SUCCESS ||
        request.wqe.opcode != known.opcode || request.length != known.length) {
        abandon(known, WEFT_WC_LOCAL_QP_OPERATION);
        return false;
    }
    return true;
}

/// A read request carries no data, so only the read depth and the PSNs limit how many are in
/// flight. A responder tells a new PSN from a duplicate only while at most half of them are in use.
bool Requester::is_too_far_ahead() const {
    constexpr uint32_t half_of_the_psns = 1U << 23;
    const uint32_t ahead = sending_ - unacknowledged_;
    return request_.verb->kind == Verb::awaits_response
               ? ahead + packets_for(request_.length, qp_.mtu()) > half_of_the_psns
               : ahead >= window;
}

bool Requester::must_wait() const {
    if (qp_.is_reliable() && (is_too_far_ahead() || sending_ == probe_end_)) {
        return true;
    }
    if (next_ != begun_) {
        return false;
    }
    if (qp_.state() != WEFT_QPS_RTS) {
        return true;
    }
    // Earlier messages may still need the key for a retry.
    if (request_.wqe.opcode == WEFT_OP_LOCAL_INV) {
        return !is_idle();
    }
    if (request_.has_flag(WEFT_SEND_FENCE)) {
        return responses_awaited_ != 0;
    }
    return request_.verb->kind == Verb::awaits_response &&
           responses_awaited_ >= std::max<uint32_t>(qp_.attributes().read_depth, 1);
}

/// Gives `request_` its place in the order of completions, and its PSNs.
void Requester::begin(weft_wc_status status) {
    const Verb& verb = *request_.verb;
    uint32_t packets = 0;
    if (status == WEFT_WC_SUCCESS && verb.kind != Verb::local) {
        packets = qp_.is_datagram() ? 1 : packets_for(request_.length, qp_.mtu());
        if (request_.wqe.opcode == WEFT_OP_LSO && request_.length != 0) {
            packets = ((request_.length - 1) / request_.wqe.mss) + 1;
        }
        responses_awaited_ += verb.kind == Verb::awaits_response ? 1 : 0;
        if (verb.needs_receive && ++receives_needed_ > receives_reported_) {
            probe_end_ = unassigned_ + (verb.completion == WEFT_WC_OP_SEND ? 1 : packets);
        }
    }
    Message& begun = message(begun_++);
    begun = {.first = unassigned_,
             .packets = packets,
             .length = request_.length,
             .opcode = request_.wqe.opcode,
             .status = WEFT_WC_SUCCESS,
             .signaled = request_.has_flag(WEFT_SEND_SIGNALED) || qp_.has_flag(WEFT_QP_SIGNAL_ALL)};
    unassigned_ = begun.end();
    if (status != WEFT_WC_SUCCESS) {
        abandon(begun, status);
    } else if (packets == 0) {
        ++next_;
        loaded_ = false;
        acknowledge(unacknowledged_);
    }
}

[[gnu::noinline]] weft_wc_status Requester::execute_locally() {
    Resources& resources = qp_.resources();
    switch (request_.wqe.opcode) {
    case WEFT_OP_REGISTER:
        if (!qp_.has_flag(WEFT_QP_PRIVILEGED)) {
            return WEFT_WC_LOCAL_QP_OPERATION;
        }
        return resources.keys.register_fast(request_.registration, qp_.right()) ? WEFT_WC_SUCCESS
                                                                                : WEFT_WC_BIND;
    case WEFT_OP_BIND:
        resources.settle_payloads();
        return resources.keys.bind(request_.bind, qp_.right()) ? WEFT_WC_SUCCESS : WEFT_WC_BIND;
    default:
        resources.settle_payloads();
        return resources.keys.invalidate(Key{request_.wqe.invalidate_key}, qp_.right())
                   ? WEFT_WC_SUCCESS
                   : WEFT_WC_BIND;
    }
}

/// Sends the packet of `message` whose PSN is `sending_`.
void Requester::transmit(Message& message) {
    const Verb& verb = *request_.verb;
    const uint32_t position = sending_ - message.first;
    const uint32_t offset = position << log_bytes(qp_.mtu());
    // A read or atomic request is one packet, however many PSNs its response will use.
    const bool last = verb.kind == Verb::awaits_response || position + 1 == message.packets;

    if (position == 0 && message.packets > 1 && !has_own_pages()) {
        fail_access(message);
        return;
    }
    link::PacketPtr packet = make_packet(verb.operation(position == 0, last));
    add_headers(*packet, offset);
    if ((verb.kind == Verb::carries_data || message.opcode == WEFT_OP_ATOMIC_WRITE) &&
        !add_payload(packet->payload, offset, last ? message.length - offset : bytes(qp_.mtu()))) {
        fail_access(message);
        return;
    }
    if (request_.has_flag(WEFT_SEND_IP_CSUM)) [[unlikely]] {
        set_ip_checksums(packet->payload.edit());
    }
    packet->bth.set(Bth::solicited,
                    last && verb.needs_receive && request_.has_flag(WEFT_SEND_SOLICITED));

    if (position != 0 && !last) {
        add_followers(*packet, message);
    }

    const bool is_new = sending_ == sent_;
    sending_ = last ? message.end() : sending_ + packet->count();
    sent_ = is_new ? sending_ : sent_;
    if (!qp_.is_reliable()) {
        qp_.finish_later();
    } else if (last || (position + 1) % ack_interval == 0 || sending_ == probe_end_) {
        packet->bth.set(Bth::ack_request, true);
        ack_requested_ = sending_;
        if (!timer_.is_running()) {
            start_timer();
        }
    }
    if (last) {
        ++next_;
        loaded_ = false;
    }
    if (qp_.type() != WEFT_QP_FRAMES || become_frame(qp_, *packet)) {
        qp_.egress().send(std::move(packet));
    }
}

/// Sends the next part of a large send's data, behind a copy of its headers.
[[gnu::noinline]] void Requester::transmit_segment(Message& message) {
    const weft_send_wqe& wqe = request_.wqe;
    const uint32_t position = sending_ - message.first;
    const Cut cut{position, position * wqe.mss, position + 1 == message.packets};
    std::array<std::byte, WEFT_LSO_HEADERS> room{};
    if (const std::byte* entry = ring_.entry(next_);
        entry != nullptr && ring_.stride() > room.size()) {
        snapshot(room.data(), entry + ring_.stride() - room.size(), room.size());
    }
    const auto headers = std::span{room}.first(wqe.inline_length);
    if (!are_tcp_headers(headers)) {
        abandon(message, WEFT_WC_LOCAL_QP_OPERATION);
        return;
    }
    link::PacketPtr packet = make_packet(Operation::send_only);
    packet->payload.borrow(headers);
    if (!add_payload(packet->payload, cut.offset,
                     std::min<uint32_t>(wqe.mss, message.length - cut.offset))) {
        fail_access(message);
        return;
    }
    finish_segment(packet->payload.edit(), cut);
    packet->bth.set(Bth::solicited, cut.is_last && request_.has_flag(WEFT_SEND_SOLICITED));
    sent_ = sending_ = sending_ + 1;
    qp_.finish_later();
    if (cut.is_last) {
        ++next_;
        loaded_ = false;
    }
    qp_.egress().send(std::move(packet));
}

/// Checks the local buffer's ODP pages, so that a hole fails a long message before any data moves.
bool Requester::has_own_pages() const {
    const Keys& keys = qp_.resources().keys;
    return !keys.may_fault() || request_.has_flag(WEFT_SEND_INLINE) ||
           request_.buffers.can_reach(
               keys, qp_.right(request_.wqe.opcode == WEFT_OP_READ ? WEFT_ACCESS_LOCAL_WRITE : 0));
}

[[gnu::noinline]] void Requester::fail_access(Message& message) {
    lacks_page_ = !request_.has_flag(WEFT_SEND_INLINE) && qp_.awaits_page();
    if (!lacks_page_) {
        abandon(message, WEFT_WC_LOCAL_PROTECTION);
    }
}

link::PacketPtr Requester::make_packet(Operation operation) const {
    return qp_.is_datagram() ? make_datagram(qp_, request_, operation, sending_)
                             : qp_.make_packet(operation, sending_);
}

void Requester::add_headers(link::Packet& packet, uint32_t offset) const {
    const weft_send_wqe& wqe = request_.wqe;
    const Traits has = packet.traits();
    if (has(has_reth)) { // a read that is retried asks only for the rest
        packet.reth.set(Reth::address, wqe.remote_addr + offset);
        packet.reth.set(Reth::key, Key{wqe.rkey});
        packet.reth.set(Reth::length,
                        has(has_feth) ? request_.flush.length : request_.length - offset);
    }
    if (has(has_immediate)) {
        packet.immediate.set(Immediate::data, boost::endian::big_to_native(wqe.imm));
    } else if (has(has_ieth)) {
        packet.immediate.set(Immediate::key, Key{wqe.invalidate_key});
    } else if (has(has_atomic_eth)) {
        packet.atomic.set(AtomicEth::address, wqe.remote_addr);
        packet.atomic.set(AtomicEth::key, Key{wqe.rkey});
        packet.atomic.set(AtomicEth::swap_add, request_.atomic.swap_add);
        packet.atomic.set(AtomicEth::compare, request_.atomic.compare);
    } else if (has(has_feth)) {
        packet.feth.set(Feth::placement, request_.flush.placement);
        packet.feth.set(Feth::selectivity, request_.flush.selectivity);
    }
    if (has(has_xrceth)) {
        packet.xrceth.set(XrcEth::srqn, wqe.srqn);
    }
}

bool Requester::add_payload(Payload& payload, uint32_t offset, uint32_t size) {
    if (!request_.has_flag(WEFT_SEND_INLINE)) {
        return request_.buffers.gather(qp_.resources().keys, qp_.right(), offset, size, payload);
    }
    const std::byte* entry = ring_.entry(next_);
    return entry != nullptr && payload.borrow({entry + request_.data_offset + offset, size});
}

/// A train ends before any packet that asks for an ACK. Retransmitted packets never form trains.
[[gnu::noinline]] void Requester::add_followers(link::Packet& first, const Message& message) {
    const uint32_t position = sending_ - message.first;
    const uint32_t next_request = std::min(position | (ack_interval - 1), message.packets - 1);
    if (position == next_request || sending_ != sent_) {
        return;
    }
    const uint32_t room = qp_.is_reliable() ? window - (sending_ - unacknowledged_) : window;
    qp_.egress().couple(
        first, std::min(next_request - position, room) - 1, [&](uint32_t size, Payload& payload) {
            return add_payload(payload, (position + 1) << log_bytes(qp_.mtu()), size);
        });
}

/// Marks the message as failed. The QP fails once the messages before it have completed.
[[gnu::noinline]] void Requester::abandon(Message& message, weft_wc_status status) {
    message.status = status;
    loaded_ = false;
    if (qp_.is_reliable()) {
        acknowledge(unacknowledged_);
    } else {
        qp_.finish_later();
    }
}

} // namespace weft::hca
