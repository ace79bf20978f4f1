// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The requester: turns a send queue's entries into packets, and completes them.
//
// Each packet takes the next PSN, and a read takes one for each packet of its response. On a
// reliable QP a message is complete when its last PSN is acknowledged. Nothing is kept for
// retransmission: after a loss the requester goes back to the oldest unacknowledged PSN and reads
// the entries and their data from host memory again ("go-back-N"). On an unreliable QP a message is
// complete when it has left.
//
// requester.cpp sends; requester_responses.cpp handles what comes back, and what does not.
#pragma once

#include "hca/completion_queue.hpp"
#include "hca/egress.hpp"
#include "hca/transport/early_packets.hpp"
#include "hca/transport/work_request.hpp"

namespace weft::hca {

class QueuePair;

class Requester final : public Sender {
  public:
    Requester(QueuePair& qp, Ring ring, CompletionQueue& cq) : qp_(qp), ring_(ring), cq_(cq) {}

    void start(Psn first);
    /// There may be something new to send.
    void wake();
    /// A page fault has been resolved.
    void resume();
    void send() override;
    void prefetch() const override;
    void receive(link::Packet& packet);
    /// Completes unreliable messages, and flushes the queue if the QP has failed.
    void finish_turn();

    [[nodiscard]] bool is_idle() const { return oldest_ == begun_; }
    [[nodiscard]] Psn next_psn() const { return unassigned_; }

  private:
    /// What is remembered of an entry from when it is begun until it completes.
    struct Message {
        Psn first;
        uint32_t packets;
        uint32_t length;
        uint8_t opcode;
        uint8_t status; ///< once it is not success, nothing after this message is sent
        bool signaled;

        [[nodiscard]] Psn end() const { return first + packets; }
    };
    static constexpr uint32_t max_messages = 256;

    Message& message(uint32_t index) { return messages_[index & (messages_.size() - 1)]; }
    [[nodiscard]] bool is_running() const;
    [[nodiscard]] bool is_outstanding(Psn psn) const {
        return psn - unacknowledged_ < sent_ - unacknowledged_;
    }

    // Sending.
    bool load();
    bool reload(uint32_t index, WorkRequest& request);
    [[nodiscard]] bool is_too_far_ahead() const;
    [[nodiscard]] bool must_wait() const;
    void begin(weft_wc_status status);
    weft_wc_status execute_locally();
    void transmit(Message& message);
    void transmit_segment(Message& message);
    [[nodiscard]] bool has_own_pages() const;
    void fail_access(Message& message);
    [[nodiscard]] link::PacketPtr make_packet(wire::Operation operation) const;
    void add_headers(link::Packet& packet, uint32_t offset) const;
    bool add_payload(wire::Payload& payload, uint32_t offset, uint32_t size);
    void add_followers(link::Packet& first, const Message& message);
    void abandon(Message& message, weft_wc_status status);

    // Completing and retrying.
    bool acknowledge(Psn end);
    void complete(const Message& message, uint32_t index, uint8_t status);
    void flush();
    bool take_answer(link::Packet& packet);
    void receive_ack(const link::Packet& packet);
    void receive_response(link::Packet& packet);
    /// Writes a response's data to memory. Returns nothing if it must wait for a page.
    std::optional<weft_wc_status> place_response(const Message& message,
                                                 const link::Packet& packet);
    uint32_t take_followers(const Message& message, link::Packet& first);
    void note_credits(wire::Aeth aeth);
    void made_progress();
    void wait_for_receiver(unsigned timer_code);
    void response_missing();
    void retry();
    void rewind();
    void start_timer();
    [[nodiscard]] link::Time ack_timeout() const;
    [[nodiscard]] bool is_only_slow() const;
    void timer_expired();

    QueuePair& qp_;
    Ring ring_;
    CompletionQueue& cq_;
    std::vector<Message> messages_; ///< a ring, by entry number

    // Entry numbers: oldest_ <= next_ <= begun_.
    uint32_t oldest_ = 0; ///< not yet complete
    uint32_t next_ = 0;   ///< to be sent; behind begun_ in the middle of a message or a retry
    uint32_t begun_ = 0;

    // PSNs: unacknowledged_ <= sending_ <= sent_ <= unassigned_.
    Psn unacknowledged_{};
    Psn sending_{};
    Psn sent_{};
    Psn unassigned_{};
    Psn ack_requested_{}; ///< just after the last packet that asked for an answer

    bool loaded_ = false;  ///< whether `request_` holds entry `next_`
    bool waiting_ = false; ///< for an acknowledgement, before more can be sent
    bool backing_off_ = false;
    bool retrying_ = false;   ///< until there is progress, more signs of the same loss are ignored
    bool lacks_page_ = false; ///< sending waits for a page fault
    bool dropped_response_ = false; ///< a response was dropped because of a page fault
    uint8_t sl_ = 0;
    uint8_t retries_ = 0;
    uint8_t rnr_retries_ = 0;
    uint32_t responses_awaited_ = 0;
    uint32_t reprieves_ = 0; ///< consecutive timeouts that slow motion has extended
    link::Time reprieved_at_{};

    // End-to-end flow control. Once the responder's credits are used up, a message is sent only up
    // to the packet that consumes a receive, and the ACK for that packet brings new credits.
    uint32_t receives_reported_ = UINT32_MAX;
    uint32_t receives_needed_ = 0;
    std::optional<Psn> probe_end_;

    link::Timer timer_{[this] { timer_expired(); }};
    WorkRequest request_;
    WorkRequest answered_; ///< the entry whose response is arriving
    std::optional<uint32_t> answered_index_;
    std::unique_ptr<EarlyPackets> early_; ///< made when a response first arrives out of order
};

} // namespace weft::hca
