// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The responder of a connected QP: executes the other end's requests, once each and in order.
//
// It expects one PSN. On a reliable QP, a later PSN means that something was lost, and gets a NAK;
// an earlier one means that an answer was lost, and gets the answer again. On an unreliable QP, a
// gap just costs the message that it falls in.
//
// The specification sorts errors into classes by what they do. tests/unit/error_classes_test.cpp
// has the table.
#pragma once

#include "hca/transport/early_packets.hpp"
#include "hca/transport/replies.hpp"

namespace weft::hca {

class Responder {
  public:
    Responder(QueuePair& qp, Receiver& receiver)
        : qp_(qp), receiver_(receiver), replies_(qp, receiver) {}

    void start(Psn first);
    void receive(link::Packet& packet);
    void stop() { replies_.abandon(); }
    bool add_becn() { return replies_.add_becn(); }
    [[nodiscard]] Psn expected_psn() const { return expected_; }

  private:
    enum class Verdict : uint8_t {
        done,
        not_ready,      ///< no receive is posted
        lacks_page,     ///< the driver has been asked for it
        invalid,        ///< the request breaks the protocol, or the QP does not allow it
        denied,         ///< its key does not allow it
        bad_receive,    ///< the receive cannot take it; see `receive_status_`
        bad_invalidate, ///< the message has arrived, but its key cannot be invalidated
    };
    enum class InProgress : uint8_t { nothing, send, write };

    void receive_reliable(link::Packet& packet);
    void receive_unreliable(link::Packet& packet);
    void release_early();
    void report_loss();
    void receive_duplicate(const link::Packet& packet);
    void refuse(const link::Packet& packet, Verdict verdict);

    Verdict execute(const link::Packet& packet);
    void take_followers(link::Packet& first);
    bool find_target(const link::Packet& packet);
    [[nodiscard]] bool is_in_sequence(const link::Packet& packet) const;
    [[nodiscard]] bool allows(uint32_t access) const;
    [[nodiscard]] Right right(uint32_t access) const;
    Verdict judge_failed_access(uint64_t more = 0);
    Verdict send(const link::Packet& packet);
    Verdict write(const link::Packet& packet);
    Verdict read(const link::Packet& packet);
    Verdict atomic(const link::Packet& packet);
    Verdict atomic_write(const link::Packet& packet);
    Verdict flush(const link::Packet& packet);
    Verdict apply(Atomic& operation, Key key, uint64_t address, uint32_t access);
    void complete_receive(const link::Packet& last, weft_wc_opcode opcode);

    QueuePair& qp_;
    Receiver& receiver_;
    Replies replies_;
    Psn expected_{};
    uint32_t msn_ = 0;
    bool nak_sent_ = false; ///< only one NAK is sent; later PSNs are then dropped silently

    InProgress in_progress_ = InProgress::nothing;
    uint32_t received_ = 0;  ///< bytes of the message in progress
    wire::Reth destination_; ///< of the RDMA write in progress
    weft_wc_status receive_status_ = WEFT_WC_SUCCESS;
    SharedReceiveQueue* target_ = nullptr; ///< the SRQ that the current XRC packet names

    /// An atomic must not be executed twice, so a duplicate gets the first result. Newest first.
    boost::circular_buffer<std::pair<Psn, uint64_t>> atomic_results_;
    std::unique_ptr<EarlyPackets> early_; ///< made when a request first arrives out of order
};

} // namespace weft::hca
