// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"
#include "wire/codes.hpp"

namespace weft::hca {
namespace {

using namespace wire;

constexpr uint8_t retry_rnr_forever = 7;

weft_wc_status status_of(Nak nak) {
    switch (nak) {
    case Nak::invalid_request:
        return WEFT_WC_REMOTE_INVALID_REQUEST;
    case Nak::access:
        return WEFT_WC_REMOTE_ACCESS;
    case Nak::operation:
        return WEFT_WC_REMOTE_OPERATION;
    default:
        return WEFT_WC_BAD_RESPONSE;
    }
}

/// Returns the PSN before which everything has been executed. An ACK covers its own PSN too; a NAK
/// names the PSN at fault.
Psn covered_by(const link::Packet& answer) {
    const bool is_ack =
        answer.operation() == Operation::acknowledge && answer.aeth.get(Aeth::kind) == AckKind::ack;
    return is_ack ? answer.psn() + 1 : answer.psn();
}

} // namespace

void Requester::receive(link::Packet& packet) {
    const Psn before = unacknowledged_;
    const bool taken = take_answer(packet);
    if (early_ && unacknowledged_ != before) {
        early_->release([this](link::Packet& held) { return take_answer(held); });
    }
    if (!taken) {
        EarlyPackets::hold(early_, qp_, packet, covered_by(packet), [this] { response_missing(); });
    }
}

/// Returns false if the packet has arrived ahead of the response to an earlier read or atomic.
bool Requester::take_answer(link::Packet& packet) {
    if (!is_running() || !is_outstanding(packet.psn())) {
        return true; // a duplicate, or a ghost from an earlier connection
    }
    if (!acknowledge(covered_by(packet))) {
        return !is_running();
    }
    if (packet.operation() == Operation::acknowledge) {
        receive_ack(packet);
    } else {
        receive_response(packet);
    }
    return true;
}

void Requester::receive_ack(const link::Packet& packet) {
    const AckKind kind = packet.aeth.get(Aeth::kind);
    const unsigned code = packet.aeth.get(Aeth::code);
    if (kind == AckKind::ack) {
        note_credits(packet.aeth);
    } else if (kind == AckKind::receiver_not_ready) {
        wait_for_receiver(code);
    } else if (static_cast<Nak>(code) == Nak::sequence) {
        qp_.count(WEFT_COUNTER_SEQUENCE_NAKS);
        retry();
    } else {
        abandon(message(oldest_), status_of(static_cast<Nak>(code)));
    }
}

void Requester::receive_response(link::Packet& packet) {
    Message& answered = message(oldest_);
    if (answered_index_ != oldest_ && !reload(oldest_, answered_)) {
        return;
    }
    answered_index_ = oldest_;
    const std::optional<weft_wc_status> status = place_response(answered, packet);
    if (!status) {
        dropped_response_ = retrying_ = true;
        return;
    }
    if (*status != WEFT_WC_SUCCESS) {
        abandon(answered, *status);
        return;
    }
    unacknowledged_ = unacknowledged_ + 1 + take_followers(answered, packet);
    acknowledge(unacknowledged_);
    made_progress();
    if (packet.traits()(has_aeth)) {
        note_credits(packet.aeth);
    }
}

std::optional<weft_wc_status> Requester::place_response(const Message& message,
                                                        const link::Packet& packet) {
    Resources& resources = qp_.resources();
    const bool is_atomic =
        message.opcode == WEFT_OP_COMPARE_SWAP || message.opcode == WEFT_OP_FETCH_ADD;
    const bool last = packet.psn() + 1 == message.end();
    const uint32_t offset = (packet.psn() - message.first) << log_bytes(qp_.mtu());
    const uint32_t size =
        message.opcode == WEFT_OP_READ ? std::min(message.length - offset, bytes(qp_.mtu())) : 0;
    if (answered_.verb->kind != Verb::awaits_response ||
        packet.traits()(has_atomic_ack_eth) != is_atomic || packet.traits()(ends_message) != last ||
        packet.payload.size() != size) {
        return WEFT_WC_BAD_RESPONSE;
    }
    const uint64_t original = packet.atomic_ack.get(AtomicAckEth::original);
    const Payload& data =
        is_atomic ? resources.as_payload(as_bytes(std::span{&original, 1})) : packet.payload;
    if (answered_.buffers.scatter(resources.keys, qp_.right(WEFT_ACCESS_LOCAL_WRITE), offset, data,
                                  last)) {
        return WEFT_WC_SUCCESS;
    }
    return qp_.awaits_page() ? std::nullopt : std::optional{WEFT_WC_LOCAL_PROTECTION};
}

/// Writes the followers of a read response to memory, all or none. Returns how many it wrote.
uint32_t Requester::take_followers(const Message& message, link::Packet& first) {
    const uint32_t position = (first.psn() - message.first) + 1;
    const bool placed =
        first.followers != 0 && position + first.followers < message.packets &&
        answered_.buffers.scatter(qp_.resources().keys, qp_.right(WEFT_ACCESS_LOCAL_WRITE),
                                  position << log_bytes(qp_.mtu()), first.followers_payload, false);
    return placed ? std::exchange(first.followers, 0) : 0;
}

/// Completes the messages whose PSNs lie before `end`. Returns false if it has to stop short, at a
/// message that has failed or whose response has not come.
[[gnu::noinline]] bool Requester::acknowledge(Psn end) {
    const Psn before = unacknowledged_;
    bool reached = true;
    for (; oldest_ != begun_; ++oldest_) {
        const Message& oldest = message(oldest_);
        const Verb& verb = verb_of(oldest.opcode);
        if (oldest.status != WEFT_WC_SUCCESS) {
            qp_.fail_send();
            return false;
        }
        const uint32_t left = oldest.end() - unacknowledged_;
        if (left != 0 && verb.kind == Verb::awaits_response) {
            reached = end == unacknowledged_;
            break;
        }
        if (end - unacknowledged_ < left) {
            unacknowledged_ = end;
            break;
        }
        unacknowledged_ = oldest.end();
        responses_awaited_ -= verb.kind == Verb::awaits_response ? 1 : 0;
        receives_needed_ -= verb.needs_receive ? 1 : 0;
        if (oldest.signaled) {
            complete(oldest, oldest_, WEFT_WC_SUCCESS);
        }
    }
    if (unacknowledged_ != before) {
        made_progress();
    }
    if (is_idle()) {
        answered_index_.reset();
        qp_.send_queue_drained();
    }
    return reached && is_running();
}

[[gnu::flatten]] void Requester::complete(const Message& message, uint32_t index, uint8_t status) {
    qp_.complete(&cq_,
                 {.opcode = static_cast<uint8_t>(verb_of(message.opcode).completion),
                  .status = status,
                  .byte_len = message.length,
                  .cookie = ring_.cookie(),
                  .tag = static_cast<uint16_t>(index)},
                 false);
}

void Requester::note_credits(Aeth aeth) {
    const unsigned code = aeth.get(Aeth::code);
    receives_reported_ = code == no_credit_count ? UINT32_MAX : receive_credits[code];
}

void Requester::made_progress() {
    retries_ = rnr_retries_ = 0;
    retrying_ = false;
    const uint32_t outstanding = sent_ - unacknowledged_;
    // An acknowledgement of the first attempt can overtake a retry.
    if (sending_ - unacknowledged_ > outstanding || next_ - oldest_ > begun_ - oldest_) {
        rewind();
    }
    if (probe_end_ && (*probe_end_ - 1) - unacknowledged_ >= unassigned_ - unacknowledged_) {
        probe_end_.reset();
    }
    backing_off_ = false;
    if (is_outstanding(ack_requested_ - 1)) {
        start_timer();
    } else {
        timer_.stop();
    }
    if (waiting_) {
        wake();
    }
}

/// The responder had no receive posted, and says how long to wait before trying again.
void Requester::wait_for_receiver(unsigned timer_code) {
    if (backing_off_) {
        return;
    }
    qp_.count(WEFT_COUNTER_RNR_NAKS);
    const uint8_t allowed = qp_.attributes().rnr_retry;
    if (allowed != retry_rnr_forever && rnr_retries_++ >= allowed) {
        abandon(message(oldest_), WEFT_WC_RNR_RETRY_EXCEEDED);
        return;
    }
    rewind();
    retries_ = 0;
    backing_off_ = waiting_ = true;
    qp_.resources().scheduler.start(timer_, rnr_delay(timer_code));
}

/// The responder has answered something later than a read or atomic, so that response was lost.
void Requester::response_missing() {
    if (is_running() && !retrying_ && !backing_off_) {
        qp_.count(WEFT_COUNTER_IMPLIED_NAKS);
        retry();
    }
}

void Requester::retry() {
    if (retries_++ >= qp_.attributes().retry_count) {
        if (!qp_.migrate()) {
            abandon(message(oldest_), WEFT_WC_RETRY_EXCEEDED);
            return;
        }
        retries_ = 0;
    }
    retrying_ = true;
    backing_off_ = false;
    start_timer();
    rewind();
}

void Requester::rewind() {
    next_ = oldest_;
    sending_ = unacknowledged_;
    loaded_ = false;
    wake();
}

link::Time Requester::ack_timeout() const {
    return timeout_of(std::max<unsigned>(qp_.attributes().timeout, limits::ack_delay));
}

void Requester::start_timer() {
    reprieves_ = 0;
    if (qp_.attributes().timeout != 0) {
        qp_.resources().scheduler.start(timer_, ack_timeout());
    } else {
        timer_.stop(); // 0 waits for ever
    }
}

/// Whether the answer would have come by now if the slowed cables ran at full speed.
bool Requester::is_only_slow() const {
    link::Scheduler& scheduler = qp_.resources().scheduler;
    if (reprieves_ + 1 >= scheduler.slow_motion().factor) {
        return false;
    }
    const link::Time now = scheduler.running_time();
    return !scheduler.slow_motion().survey(now, ack_timeout() / 4,
                                           reprieves_ != 0 ? reprieved_at_ : now) ||
           scheduler.slow_motion().is_moving(*qp_.make_packet(Operation::send_only, sending_),
                                             Qpn{qp_.number()});
}

void Requester::timer_expired() {
    if (std::exchange(backing_off_, false)) {
        wake();
    } else if (lacks_page_ || dropped_response_) { // a local page fault uses up no retry
        start_timer();
    } else if (!is_running() || is_idle()) {
        return;
    } else if (is_only_slow()) {
        ++reprieves_;
        reprieved_at_ = qp_.resources().scheduler.running_time();
        qp_.resources().scheduler.start(timer_, ack_timeout());
    } else {
        qp_.count(WEFT_COUNTER_ACK_TIMEOUTS);
        retry();
    }
}

void Requester::finish_turn() {
    if (!qp_.is_reliable()) {
        acknowledge(sending_);
    }
    if (qp_.state() == WEFT_QPS_ERROR || qp_.state() == WEFT_QPS_SQE) {
        flush();
    }
}

/// The message at fault, if there is one, is the oldest. All after it complete as flushed.
void Requester::flush() {
    for (bool first = true; oldest_ != begun_; ++oldest_, first = false) {
        const Message& oldest = message(oldest_);
        const bool at_fault = first && oldest.status != WEFT_WC_SUCCESS;
        if (at_fault) {
            qp_.count(WEFT_COUNTER_REQUESTER_ERRORS);
        }
        complete(oldest, oldest_, at_fault ? oldest.status : uint8_t{WEFT_WC_FLUSHED});
    }
    for (uint32_t count = 0;; ++count, ++oldest_) {
        if (count == limits::flushed_at_once) {
            qp_.finish_later();
            break;
        }
        std::byte* entry = ring_.entry(oldest_);
        if (entry == nullptr || !ring_.is_posted(entry, oldest_)) {
            break;
        }
        weft_send_wqe wqe;
        snapshot(&wqe, entry, sizeof wqe);
        complete({.opcode = wqe.opcode}, oldest_, WEFT_WC_FLUSHED);
    }
    next_ = begun_ = oldest_;
    unacknowledged_ = unassigned_ = sent_ = sending_;
    receives_needed_ = 0;
    loaded_ = lacks_page_ = dropped_response_ = false;
    timer_.stop();
}

} // namespace weft::hca
