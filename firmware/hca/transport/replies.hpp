// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a reliable responder owes the requester: responses to reads and atomics, in the order of
// their PSNs, and after them at most one ACK or NAK. A later ACK replaces an earlier one that has
// not left yet, since it says all that the earlier did.
#pragma once

#include "hca/egress.hpp"
#include "hca/transport/receiver.hpp"

#include <boost/circular_buffer.hpp>

namespace weft::hca {

class Replies final : public Sender {
  public:
    struct Response {
        Psn psn{}; ///< of its next packet
        uint32_t msn = 0;
        bool is_atomic = false;
        bool is_repeat = false; ///< for a duplicate request, so the requester may not need it
        bool started = false;
        uint64_t original = 0; ///< what an atomic found
        // What a read has left to send. Memory is read, and the key checked, as each packet leaves.
        Right right{};
        Key key{};
        uint32_t length = 0;
        uint64_t address = 0;
    };

    Replies(QueuePair& qp, Receiver& receiver) : qp_(qp), receiver_(receiver) {}

    /// Allocates the response queue in advance, so that handling a packet never allocates.
    void start() { responses_.set_capacity(limits::read_depth); }
    /// Whether a new request fits within `depth` responses. Drops old responses to duplicates to
    /// make room, since a new request shows that the requester no longer needs them.
    bool make_room(size_t depth);
    /// Drops the responses: software has moved the QP to the error state, and may reuse its memory.
    void abandon() { responses_.clear(); }

    void respond(const Response& response);
    /// The requester has gone back to `psn`, and will ask again for all that follows.
    void forget_from(Psn psn, Psn expected);
    void acknowledge(Psn psn, uint32_t msn, wire::AckKind kind = wire::AckKind::ack,
                     unsigned code = 0);
    [[nodiscard]] bool has_nak() const {
        return ack_ && ack_->aeth.get(wire::Aeth::kind) != wire::AckKind::ack;
    }

    /// Sets BECN in the next reply. Returns false if a BECN is already pending.
    bool add_becn() { return !std::exchange(owes_becn_, true); }

    void send() override;
    [[nodiscard]] std::optional<wire::Headers> owed_reply() const override;

  private:
    struct Ack {
        Psn psn;
        wire::Aeth aeth;
    };

    void wake();
    void send_response(Response& response);
    void fail_response(const Response& response, uint32_t size);
    void send_with(link::PacketPtr packet, wire::Aeth aeth);

    QueuePair& qp_;
    Receiver& receiver_;
    boost::circular_buffer<Response> responses_;
    std::optional<Ack> ack_;
    std::optional<Psn> put_off_; ///< the PSN at which a read last stopped for a page fault
    bool owes_becn_ = false;
};

} // namespace weft::hca
