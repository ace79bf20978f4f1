// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Makes an HCA fail work that is in order, so that software's handling of errors can be tested.
// What follows, from the QP's state to its events and counters, is what follows any such failure.
#pragma once

#include "link/scheduler.hpp"

#include <weft/queues.h>

namespace weft::hca {

class QueuePair;

enum class WorkQueue : uint8_t { send, receive };

class HcaFaultHook : public link::ListHook {
  public:
    virtual ~HcaFaultHook() = default;
    /// The status for the request that the QP has just taken from that queue.
    virtual weft_wc_status status_for(const QueuePair& /*qp*/, WorkQueue /*queue*/) {
        return WEFT_WC_SUCCESS;
    }
    /// Whether the QP's next completion finds its CQ full.
    virtual bool overruns(const QueuePair& /*qp*/) { return false; }
    /// Whether the HCA leaves its commands unanswered.
    [[nodiscard]] virtual bool holds_commands() const { return false; }
    virtual void note_reset() {}
};

} // namespace weft::hca
