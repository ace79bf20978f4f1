// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Makes an HCA fail valid work, so that software's error handling can be tested. The QP's state,
// events and counters then change just as they do after a real failure.
#pragma once

#include "link/scheduler.hpp"

#include <weft/queues.h>
#include <weft/registers.h>

namespace weft::hca {

class QueuePair;
struct Verb;

enum class WorkQueue : uint8_t { send, receive };

/// As it stands, it fails nothing.
class HcaFaultHook {
  public:
    virtual ~HcaFaultHook() = default;
    /// Whether the QP must leave its next send request in the queue, until QueuePair::ring().
    /// `is_idle` if all its earlier requests have completed.
    virtual bool holds(const QueuePair& /*qp*/, const Verb& /*verb*/, bool /*is_idle*/) {
        return false;
    }
    /// The QP has taken a send request.
    virtual void note_send(const QueuePair& /*qp*/, const Verb& /*verb*/) {}
    /// The status for the request that the QP has just taken from that queue.
    virtual weft_wc_status status_for(const QueuePair& /*qp*/, WorkQueue /*queue*/) {
        return WEFT_WC_SUCCESS;
    }
    /// Whether the QP's next completion finds its CQ full.
    virtual bool overruns(const QueuePair& /*qp*/) { return false; }
    /// Whether the HCA leaves its commands unanswered.
    [[nodiscard]] virtual bool holds_commands() const { return false; }
    virtual void note_reset() {}

    /// A mask of the verbs that this hook intercepts. See Adapter::announce_failing_verbs().
    [[nodiscard]] virtual uint32_t failing_verbs() const { return 0; }
    /// The errno value that this call is to fail with, or 0.
    virtual int errno_for(weft_verb /*verb*/) { return 0; }
};

} // namespace weft::hca
