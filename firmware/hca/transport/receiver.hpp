// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The receive that a QP is filling: takes it from the right queue, puts data in it and completes
// it. Connected and datagram QPs share this.
#pragma once

#include "hca/receive_queue.hpp"

namespace weft::hca {

class QueuePair;

class Receiver {
  public:
    /// A QP has its own queue or a shared one; an XRC target has neither, and no CQ.
    Receiver(QueuePair& qp, std::optional<ReceiveQueue> own, SharedReceiveQueue* shared,
             CompletionQueue* cq)
        : qp_(qp), own_(std::move(own)), shared_(shared), cq_(cq) {}

    [[nodiscard]] bool is_holding() const { return receive_.is_held(); }

    /// Makes sure that a receive is held, and says whether one is. `named` is the queue that an XRC
    /// request asks for.
    bool hold(SharedReceiveQueue* named = nullptr);

    /// The status of the held receive, before any data is written to it.
    [[nodiscard]] weft_wc_status status() const { return receive_.status; }
    /// Writes `data` to the held receive. Returns nothing if the QP must first wait for a page.
    std::optional<weft_wc_status> fill(uint32_t offset, const wire::Payload& data,
                                       bool ends_message);

    /// Completes the held receive. The message's last packet supplies what `completion` leaves out.
    void complete(const link::Packet& last, weft_cqe completion);

    /// Fails the QP. The held receive will complete with this status.
    void fail(weft_wc_status status);
    /// An unreliable message is lost, and the QP goes on. Its own receive stays for the next
    /// message (class D). An SRQ's cannot be put back, and completes with this status (class E).
    void drop_message(weft_wc_status status);
    /// After fill() has failed on an unreliable QP. A message that is too long is the sender's
    /// mistake, and is only dropped. Anything else is wrong with the receive, and fails the QP.
    void fail_unreliable(weft_wc_status status);
    void flush();

    /// The AETH credit code for the number of receives that are posted.
    unsigned credit_code();

  private:
    void release(weft_cqe completion, bool solicited);

    QueuePair& qp_;
    std::optional<ReceiveQueue> own_;
    SharedReceiveQueue* shared_;
    CompletionQueue* cq_;
    weft_wc_status failure_ = WEFT_WC_FLUSHED;
    bool last_wqe_reported_ = false;
    Receive receive_;
};

} // namespace weft::hca
