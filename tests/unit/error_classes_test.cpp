// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The specification sorts the transport's errors into classes, by what each does. This is the table
// of them: for each error and service, what goes on the wire, what completes, and which QP stops.
// Soft-RoCE has the same classes, but its statuses for E and J are coarser than the
// specification's.
#include "subnet.hpp"

namespace weft::test {
namespace {
namespace error_classes {

using namespace wire;

/// What the responder last sent.
enum Answer : uint8_t {
    nothing,
    ack,
    rnr_nak,
    nak_sequence,
    nak_invalid,
    nak_access,
    nak_operation
};

struct Outcome {
    Answer answer = nothing;
    std::vector<int> sends;
    weft_qp_state requester = WEFT_QPS_RTS;
    std::vector<int> receives;
    weft_qp_state responder = WEFT_QPS_RTS;
    std::vector<int> events; ///< the responder's, but for "last WQE reached"
};

struct Provoker : Pair {
    void set_up(weft_qp_type type, bool has_srq) {
        is_datagram = type == WEFT_QP_UD;
        from.cq = a.make_cq(2);
        to.cq = b.make_cq(1);
        from.qp = a.make_qp(type, from.cq);
        if (type == WEFT_QP_XRC_INITIATOR) {
            srq = b.make_srq({.pd = Driver::pd, .flags = WEFT_SRQ_XRC, .cq = to.cq.number});
            to.qp = b.make_qp(WEFT_QP_XRC_TARGET, to.cq);
        } else if (has_srq) {
            srq = b.make_srq();
            to.qp = b.make_qp(type, to.cq, {.srq = srq->number, .flags = WEFT_QP_USE_SRQ});
        } else {
            to.qp = b.make_qp(type, to.cq);
        }
        settings.retry_count = settings.rnr_retry = settings.responder_depth = 1;
        settings.access = all_access & ~WEFT_ACCESS_REMOTE_ATOMIC;
        bring_up(from, to);
        bring_up(to, from);
    }

    void receive(uint32_t length, uint32_t spoil_key = 0) {
        weft_sge buffer = to.region.sge(0, length);
        buffer.lkey ^= spoil_key;
        Driver::post_receive(srq ? static_cast<Queue&>(*srq) : to.qp.receives, {buffer});
    }

    void issue(weft_opcode opcode, size_t length, void (*spoil)(Send&) = nullptr) {
        Send send = is_datagram ? datagram(length) : request(opcode, length);
        send.wqe.opcode = opcode;
        send.wqe.srqn = srq ? srq->number : 0;
        if (spoil != nullptr) {
            spoil(send);
        }
        post(send);
    }

    /// Changes the nth packet, from 1, that the requester or else the responder sends.
    void meddle(bool with_requests, size_t nth, void (*change)(link::PacketPtr&)) {
        tap.meddle = [=, this](link::PacketPtr& packet, bool from_host) {
            if (from_host == with_requests && (from_host ? tap.sent : tap.received).size() == nth) {
                change(packet);
            }
        };
    }

    [[nodiscard]] Answer answer() const {
        if (tap.received.empty()) {
            return nothing;
        }
        const Aeth aeth = tap.received.back().aeth;
        if (aeth.get(Aeth::kind) != AckKind::nak) {
            return aeth.get(Aeth::kind) == AckKind::ack ? ack : rnr_nak;
        }
        return static_cast<Answer>(nak_sequence + aeth.get(Aeth::code));
    }

    std::optional<Srq> srq;
    bool is_datagram = false;
};

enum Services : uint8_t { rc = 1, xrc = 2, uc = 4, ud = 8, uc_srq = 16, ud_srq = 32, rc_srq = 64 };
constexpr unsigned reliable = rc | xrc | rc_srq;
constexpr unsigned unreliable = uc | ud | uc_srq | ud_srq;

struct Error {
    const char* name;
    unsigned services;
    void (*provoke)(Provoker&);
    Outcome outcome;
};

void drop(link::PacketPtr& packet) { packet.reset(); }
void spoil_rkey(Send& send) { send.wqe.rkey ^= 1; }
void spoil_lkey(Send& send) { send.sges[0].lkey ^= 1; }

void bad_local_key(Provoker& pair) { pair.issue(WEFT_OP_SEND, 8, spoil_lkey); }
void unknown_opcode(Provoker& pair) { pair.issue(static_cast<weft_opcode>(13), 8); }
void no_receive(Provoker& pair) { pair.issue(WEFT_OP_SEND, 8); }

void bad_receive_key(Provoker& pair) {
    pair.receive(100, 1);
    pair.issue(WEFT_OP_SEND, 8);
}

void too_long_then_short(Provoker& pair) {
    pair.receive(1500);
    pair.receive(1500);
    pair.issue(WEFT_OP_SEND, 2000);
    pair.issue(WEFT_OP_SEND, 8);
}

void gap_then_whole(Provoker& pair) {
    pair.receive(5000);
    pair.receive(5000);
    pair.meddle(true, 2, drop);
    pair.issue(WEFT_OP_SEND, 3000);
    pair.issue(WEFT_OP_SEND, 8);
}

void bad_key_with_immediate(Provoker& pair) {
    pair.receive(0);
    pair.issue(WEFT_OP_WRITE_IMM, 8, spoil_rkey);
}

void middle_with_no_first(Provoker& pair) {
    pair.meddle(true, 1, [](link::PacketPtr& packet) {
        packet->bth.set(Bth::opcode, opcode(service_of(packet->opcode()), Operation::write_middle));
    });
    pair.issue(WEFT_OP_WRITE, 1024);
}

void three_sends(Provoker& pair) {
    for (unsigned count = 0; count < 3; ++count) {
        pair.receive(100);
        pair.issue(WEFT_OP_SEND, 8);
    }
}

void five_writes(Provoker& pair) {
    for (unsigned count = 0; count < 5; ++count) {
        pair.issue(WEFT_OP_WRITE, 8);
    }
}

template <size_t length> void two_reads(Provoker& pair) {
    pair.issue(WEFT_OP_READ, length);
    pair.issue(WEFT_OP_READ, length);
}

constexpr int ok = WEFT_WC_SUCCESS;
constexpr int flushed = WEFT_WC_FLUSHED;
constexpr int invalid = WEFT_WC_REMOTE_INVALID_REQUEST;
constexpr weft_qp_state running = WEFT_QPS_RTS;
constexpr weft_qp_state failed = WEFT_QPS_ERROR;
const Outcome refused_as_invalid{nak_invalid, {invalid}, failed,
                                 {},          failed,    {WEFT_EVENT_QP_REQUEST_ERROR}};

const std::vector<Error> errors_of_requesters{
    // Class A: it tries again, and nobody hears of it.
    {"LostRequest", reliable, gap_then_whole, {ack, {ok, ok}, running, {ok, ok}}},
    {"LostAck",
     reliable,
     [](Provoker& pair) {
         pair.meddle(false, 1, drop);
         pair.issue(WEFT_OP_WRITE, 8);
     },
     {ack, {ok}}},
    // Class B: the request completes in error. An unreliable QP can still receive.
    {"BadLocalKey", reliable, bad_local_key, {nothing, {WEFT_WC_LOCAL_PROTECTION}, failed}},
    {"BadLocalKey", unreliable, bad_local_key, {nothing, {WEFT_WC_LOCAL_PROTECTION}, WEFT_QPS_SQE}},
    {"UnknownOpcode", reliable, unknown_opcode, {nothing, {WEFT_WC_LOCAL_QP_OPERATION}, failed}},
    {"UnknownOpcode",
     unreliable,
     unknown_opcode,
     {nothing, {WEFT_WC_LOCAL_QP_OPERATION}, WEFT_QPS_SQE}},
    {"LongerThanTheMtu",
     ud,
     [](Provoker& pair) { pair.issue(WEFT_OP_SEND, 4097); },
     {nothing, {WEFT_WC_LOCAL_LENGTH}, WEFT_QPS_SQE}},
    {"BadLocalInvalidate",
     reliable,
     [](Provoker& pair) { pair.issue(WEFT_OP_LOCAL_INV, 0); },
     {nothing, {WEFT_WC_BIND}, failed}},
    {"RetriesRunOut",
     reliable,
     [](Provoker& pair) {
         pair.tap.meddle = [](link::PacketPtr& packet, bool) { packet.reset(); };
         pair.issue(WEFT_OP_WRITE, 8);
     },
     {nothing, {WEFT_WC_RETRY_EXCEEDED}, failed}},
    {"WrongResponse",
     reliable,
     [](Provoker& pair) {
         pair.meddle(false, 1, [](link::PacketPtr& packet) { packet->payload.clear(); });
         pair.issue(WEFT_OP_READ, 8);
     },
     {ack, {WEFT_WC_BAD_RESPONSE}, failed}},
    // Class E: an answer to nothing is dropped.
    {"GhostNak",
     reliable,
     [](Provoker& pair) {
         pair.meddle(false, 1, [](link::PacketPtr& packet) {
             packet->aeth.set(Aeth::kind, AckKind::nak);
             packet->aeth.set(Aeth::code, raw(Nak::access));
             packet->bth.set(Bth::psn, packet->psn() + 100);
         });
         pair.issue(WEFT_OP_WRITE, 8);
     },
     {ack, {ok}}},
    // Class F: its CQ, which holds four, is full. The QP stops with no completion.
    {"FullCq", reliable, five_writes, {ack, {ok, ok, ok, ok}, failed}},
};

const std::vector<Error> errors_of_responders{
    // Class A: the responder's own receive is wrong, and its QP stops.
    {"BadReceiveKey",
     reliable,
     bad_receive_key,
     {nak_operation, {WEFT_WC_REMOTE_OPERATION}, failed, {WEFT_WC_LOCAL_PROTECTION}, failed}},
    {"BadReceiveKey",
     unreliable,
     bad_receive_key,
     {nothing, {ok}, running, {WEFT_WC_LOCAL_PROTECTION}, failed}},
    // Class B: it sends a NAK and goes on.
    {"NoReceive", reliable, no_receive, {rnr_nak, {WEFT_WC_RNR_RETRY_EXCEEDED}, failed}},
    // Class C: it sends a NAK and stops. A receive in use reports it, or else an event.
    {"TooLong",
     rc,
     too_long_then_short,
     {nak_invalid, {invalid, flushed}, failed, {WEFT_WC_LOCAL_LENGTH, flushed}, failed}},
    {"TooLong",
     xrc | rc_srq,
     too_long_then_short,
     {nak_invalid, {invalid, flushed}, failed, {WEFT_WC_LOCAL_LENGTH}, failed}},
    {"BadRemoteKey",
     reliable,
     [](Provoker& pair) { pair.issue(WEFT_OP_READ, 8, spoil_rkey); },
     {nak_access, {WEFT_WC_REMOTE_ACCESS}, failed, {}, failed, {WEFT_EVENT_QP_ACCESS_ERROR}}},
    {"BadKeyWithImmediate",
     reliable,
     bad_key_with_immediate,
     {nak_access, {WEFT_WC_REMOTE_ACCESS}, failed, {WEFT_WC_LOCAL_ACCESS}, failed}},
    {"MiddleWithNoFirst", reliable, middle_with_no_first, refused_as_invalid},
    {"ForbiddenOperation", reliable,
     [](Provoker& pair) {
         pair.issue(WEFT_OP_FETCH_ADD, 8, [](Send& send) { send.with(weft_atomic_segment{}); });
     },
     refused_as_invalid},
    {"Misaligned", reliable,
     [](Provoker& pair) {
         pair.issue(WEFT_OP_ATOMIC_WRITE, 8, [](Send& send) { send.wqe.remote_addr += 4; });
     },
     refused_as_invalid},
    {"AnotherXrcDomain", xrc,
     [](Provoker& pair) {
         pair.srq = pair.b.make_srq(
             {.pd = Driver::pd, .flags = WEFT_SRQ_XRC, .xrcd = 5, .cq = pair.to.cq.number});
         pair.issue(WEFT_OP_WRITE, 8);
     },
     refused_as_invalid},
    {"TooManyReads",
     reliable,
     two_reads<8>,
     {nak_invalid, {ok, invalid}, failed, {}, failed, {WEFT_EVENT_QP_REQUEST_ERROR}}},
    {"TooManyLongReads",
     reliable,
     two_reads<Pair::region_size>,
     {nak_invalid, {ok, invalid}, failed, {}, failed, {WEFT_EVENT_QP_REQUEST_ERROR}}},
    // Class D: the message is dropped, and its receive takes the next one.
    {"NoReceive", unreliable, no_receive, {nothing, {ok}}},
    {"TooLong", uc | ud, too_long_then_short, {nothing, {ok, ok}, running, {ok}}},
    {"Gap", uc, gap_then_whole, {nothing, {ok, ok}, running, {ok}}},
    {"BadKeyWithImmediate", uc, bad_key_with_immediate, {nothing, {ok}}},
    {"MiddleWithNoFirst", uc | uc_srq, middle_with_no_first, {nothing, {ok}}},
    // Class E: the same, but an SRQ's receive completes in error.
    {"TooLong",
     uc_srq | ud_srq,
     too_long_then_short,
     {nothing, {ok, ok}, running, {WEFT_WC_LOCAL_LENGTH, ok}}},
    {"Gap", uc_srq, gap_then_whole, {nothing, {ok, ok}, running, {invalid, ok}}},
    {"BadKeyWithImmediate",
     uc_srq,
     bad_key_with_immediate,
     {nothing, {ok}, running, {WEFT_WC_LOCAL_ACCESS}}},
    // Class G: its CQ, which holds two, is full. The QP stops with only events.
    {"FullCq",
     reliable,
     three_sends,
     {nak_operation,
      {ok, ok, WEFT_WC_REMOTE_OPERATION},
      failed,
      {ok, ok},
      failed,
      {WEFT_EVENT_CQ_ERROR, WEFT_EVENT_QP_FATAL}}},
    {"FullCq",
     unreliable,
     three_sends,
     {nothing,
      {ok, ok, ok},
      running,
      {ok, ok},
      failed,
      {WEFT_EVENT_CQ_ERROR, WEFT_EVENT_QP_FATAL}}},
    // Class J: the receive fails and the QP stops, with no answer.
    {"BadRemoteInvalidate",
     reliable,
     [](Provoker& pair) {
         pair.receive(100);
         pair.issue(WEFT_OP_SEND_INV, 8);
     },
     {nothing, {WEFT_WC_RETRY_EXCEEDED}, failed, {WEFT_WC_BIND}, failed}},
};

struct Row {
    std::string name;
    weft_qp_type type;
    bool has_srq;
    Error error;

    friend void PrintTo(const Row& row, std::ostream* out) {
        *out << row.name;
    } // NOLINT(readability-identifier-naming)
};

std::vector<Row> for_each_service(const std::vector<Error>& errors) {
    constexpr std::array names{"Rc", "Xrc", "Uc", "Ud", "UcSrq", "UdSrq", "RcSrq"};
    constexpr std::array types{
        WEFT_QP_RC, WEFT_QP_XRC_INITIATOR, WEFT_QP_UC, WEFT_QP_UD, WEFT_QP_UC, WEFT_QP_UD,
        WEFT_QP_RC};
    std::vector<Row> rows;
    for (const Error& error : errors) {
        for (unsigned bit = 0; bit < names.size(); ++bit) {
            if ((error.services >> bit & 1) != 0) {
                rows.push_back({std::string{error.name} + "On" + names[bit], types[bit],
                                1U << bit >= uc_srq, error});
            }
        }
    }
    return rows;
}

struct ErrorClass : Provoker, testing::WithParamInterface<Row> {};

TEST_P(ErrorClass, HasItsOutcome) {
    const Outcome& wanted = GetParam().error.outcome;
    set_up(GetParam().type, GetParam().has_srq);
    GetParam().error.provoke(*this);
    run(1s);
    EXPECT_EQ(answer(), wanted.answer);
    EXPECT_EQ(statuses(Driver::poll(from.cq)), wanted.sends);
    EXPECT_EQ(a.query(from.qp).state, wanted.requester);
    EXPECT_EQ(statuses(Driver::poll(to.cq)), wanted.receives);
    EXPECT_EQ(b.query(to.qp).state, wanted.responder);
    std::vector<int> events;
    for (const auto& [type, object] : b.events()) {
        if (type != WEFT_EVENT_QP_LAST_WQE) {
            events.push_back(type);
        }
    }
    EXPECT_EQ(events, wanted.events);
}

INSTANTIATE_TEST_SUITE_P(Requester, ErrorClass,
                         testing::ValuesIn(for_each_service(errors_of_requesters)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Responder, ErrorClass,
                         testing::ValuesIn(for_each_service(errors_of_responders)),
                         testing::PrintToStringParamName());

} // namespace error_classes
} // namespace
} // namespace weft::test
