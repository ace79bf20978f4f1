// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Paging on demand. When a QP needs a page that its key's tables lack, it tells the driver, and
// only that QP waits. It has one fault at a time. When the driver has answered, whatever was held
// up is simply tried again: it succeeds, or faults on another page, or fails because the driver has
// said that this page cannot be had.
//
// How each part waits is its own affair. A requester stops sending, or drops a response and asks
// for it again. A responder answers "receiver not ready". A datagram is kept here.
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

    /// Returns false if that page has just been refused.
    bool await(const weft_page_fault& fault);
    [[nodiscard]] const std::optional<weft_page_fault>& pending() const { return pending_; }
    /// An answer to any other fault than the pending one is ignored.
    void resolve(const weft_page_fault& answer);
    void forget_refusal() { refused_.reset(); }

    /// The RNR timer for the next NAK. It grows, so that a few retries outlast a slow fault.
    unsigned next_rnr_timer();

    [[nodiscard]] bool has_datagrams() const { return !datagrams_.empty(); }
    /// Keeps a copy, if there is room.
    void keep(const link::Packet& datagram);
    /// In order, for as long as `take` returns true.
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
