// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Receive queues: a QP's own, or one that many QPs share. Posting to them needs no doorbell,
// because the HCA has no reason to look until a message arrives.
#pragma once

#include "hca/completion_queue.hpp"
#include "hca/dma.hpp"

namespace weft::hca {

/// A receive that has left its queue and waits for the rest of its message.
struct Receive : link::ListHook {
    Buffers buffers;
    uint64_t cookie = 0;
    uint32_t pd = 0;
    uint16_t tag = 0;
    weft_wc_status status = WEFT_WC_SUCCESS; ///< an error here fails the receive for any message

    /// Becomes false if its queue is destroyed while the receive is held, which only XRC allows.
    [[nodiscard]] bool is_held() const { return is_linked(); }
};

class ReceiveQueue {
  public:
    enum class Taken : uint8_t { yes, empty, fault };

    ReceiveQueue(Ring ring, uint32_t pd) : ring_(ring), pd_(pd) {}

    [[nodiscard]] uint32_t pd() const { return pd_; }
    [[nodiscard]] uint32_t depth() const { return ring_.depth(); }

    void move_to(Ring ring) {
        ring_ = ring;
        counted_ = 0;
    }
    Taken take(Receive& receive);
    /// How many receives are posted and not yet taken.
    uint32_t available();
    /// Asks software to ring the QP's doorbell after each post, so that it is flushed.
    void start_flushing();

  private:
    Ring ring_;
    uint32_t pd_;
    uint32_t taken_ = 0;
    uint32_t counted_ = 0; ///< entries after `taken_` that are known to be posted
    link::List<Receive> lent_;
};

class SharedReceiveQueue {
  public:
    SharedReceiveQueue(uint32_t number, ReceiveQueue receives, EventQueue& events)
        : queue(std::move(receives)), number_(number), events_(events) {}

    /// Takes a receive, and raises an event if the SRQ has failed or has fallen below `limit`.
    ReceiveQueue::Taken take(Receive& receive);

    ReceiveQueue queue;
    uint32_t limit = 0;
    uint32_t users = 0;
    // With XRC the sender chooses the queue, so the queue says where its completions go.
    Use<CompletionQueue> xrc_cq;
    uint32_t xrcd = 0;

  private:
    uint32_t number_;
    EventQueue& events_;
    bool broken_ = false;
};

} // namespace weft::hca
