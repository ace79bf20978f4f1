// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A completion queue, with its notifications and their moderation.
#pragma once

#include "hca/doorbells.hpp"
#include "hca/event_queue.hpp"

namespace weft::hca {

class CompletionQueue {
  public:
    struct Events {
        EventQueue& completions;
        EventQueue& errors;
    };

    CompletionQueue(link::Scheduler& scheduler, uint32_t number, Ring ring, Context& context,
                    Events events);

    [[nodiscard]] uint16_t bell() const { return bell_; }

    /// Returns false if the queue has overrun, now or before. It never recovers.
    bool push(const weft_cqe& completion, uint32_t qpn, bool solicited);

    void overrun();
    /// Moves the completions that software has not consumed to the start of a new ring.
    bool resize(Ring ring);
    void moderate(weft_moderate_cq moderation) { moderation_ = moderation; }

    uint32_t users = 0;

  private:
    bool has_room();
    void notify(bool timed_out);

    link::Scheduler& scheduler_;
    uint32_t number_;
    Ring ring_;
    Events events_;
    uint32_t produced_ = 0;
    uint32_t consumed_ = 0;    ///< cached; software has consumed at least this many
    uint32_t unannounced_ = 0; ///< completions since the last event, up to a ring's worth
    uint32_t since_solicited_ = UINT32_MAX; ///< completions after the last solicited one
    weft_moderate_cq moderation_{};
    bool broken_ = false;
    link::Task notifier_{[this] { notify(false); }};
    link::Timer moderator_{[this] { notify(true); }};
    link::Task doorbell_{[this] { scheduler_.at_end_of_turn(notifier_); }};
    Use<Context> context_;
    uint16_t bell_;
};

} // namespace weft::hca
