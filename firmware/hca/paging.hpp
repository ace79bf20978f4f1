// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// On-demand paging (ODP). When a QP needs a page that its key's tables lack, it tells the driver,
// and only that QP waits. A QP has one fault at a time. When the driver has answered, the access is
// retried: it succeeds, or faults on another page, or fails because the driver could not supply the
// page.
//
// Each part of the QP waits differently. A requester stops sending, or drops a response and
// requests it again. A responder sends an RNR NAK. A received datagram is held here.
#pragma once

#include "link/scheduler.hpp"

#include <weft/commands.h>

namespace weft::hca {

class QueuePair;

class Paging {
  public:
    /// `resume` is called in the turn after an answer.
    Paging(QueuePair& qp, std::function<void()> resume) : qp_(qp), resumer_(std::move(resume)) {}
    Paging(const Paging&) = delete;
    Paging& operator=(const Paging&) = delete;
    ~Paging();

    /// Raises the fault unless one is pending. Returns false if the driver just refused that page.
    bool await(const weft_page_fault& fault);
    [[nodiscard]] const std::optional<weft_page_fault>& pending() const { return pending_; }
    /// An answer to any other fault than the pending one is ignored.
    void resolve(const weft_page_fault& answer);
    void forget_refusal() { refused_.reset(); }

    /// The RNR timer for the next NAK. It grows, so that a few retries outlast a slow fault.
    unsigned next_rnr_timer();

    [[nodiscard]] bool has_datagrams() const { return !datagrams_.empty(); }
    /// Holds a copy of a datagram until the fault is resolved, or drops it if there is no room.
    void keep(const link::Packet& datagram);
    /// Passes the held datagrams to `take` in order, for as long as it returns true.
    void release(const std::function<bool(const link::Packet&)>& take);

  private:
    QueuePair& qp_;
    link::Task resumer_;
    std::optional<weft_page_fault> pending_;
    std::optional<weft_page_fault> refused_;
    link::Time refused_until_{};
    unsigned naks_ = 0;
    link::PacketQueue datagrams_;
};

} // namespace weft::hca
