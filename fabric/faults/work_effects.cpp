// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What faults do to the work that an HCA is given: its requests, its verbs and its commands.
#include "faults/injection.hpp"

#include <set>

namespace weft::faults {
namespace {

/// Unless a fault names a QP, it skips kernel QPs, or IPoIB and MAD traffic would be hit first.
bool is_chosen(const Fault& fault, const hca::QueuePair& qp) {
    return fault.match.qp ? qp.number() == *fault.match.qp : !qp.is_kernels();
}

/// An effect that the HCA consults through its fault hooks.
class HcaEffect : public Effect, public hca::HcaFaultHook {
  public:
    HcaEffect(Injection& injection, hca::Adapter& adapter)
        : injection_(injection), adapter_(adapter) {
        adapter.fault_hooks.push_back(*this);
    }

  protected:
    Injection& injection_;
    hca::Adapter& adapter_;
};

class WorkErrors final : public HcaEffect {
  public:
    using HcaEffect::HcaEffect;

    weft_wc_status status_for(const hca::QueuePair& qp, hca::WorkQueue queue) override {
        const Fault& fault = injection_.fault;
        return fault.kind == Kind::completion_error &&
                       fault.is_of_receives == (queue == hca::WorkQueue::receive) && hits(qp)
                   ? fault.status
                   : WEFT_WC_SUCCESS;
    }

    bool overruns(const hca::QueuePair& qp) override {
        return injection_.fault.kind == Kind::cq_overrun && qp.state() != WEFT_QPS_ERROR &&
               hits(qp);
    }

  private:
    bool hits(const hca::QueuePair& qp) {
        const bool is_hit = injection_.may_hit() && is_chosen(injection_.fault, qp);
        if (is_hit) {
            injection_.count_hit();
        }
        return is_hit;
    }
};

/// The HCA stops answering commands. The reset that the driver then resorts to ends the fault.
class Hang final : public HcaEffect {
  public:
    using HcaEffect::HcaEffect;

    ~Hang() override {
        unlink();
        std::ranges::for_each(adapter_.functions(), &hca::Function::resume_commands);
    }

    [[nodiscard]] bool holds_commands() const override { return !is_cured_; }

    void note_reset() override {
        is_cured_ = true;
        injection_.end_after({});
    }

  private:
    bool is_cured_ = false;
};

class VerbErrors final : public HcaEffect {
  public:
    VerbErrors(Injection& injection, hca::Adapter& adapter) : HcaEffect(injection, adapter) {
        adapter.announce_failing_verbs();
    }
    ~VerbErrors() override {
        unlink();
        adapter_.announce_failing_verbs();
    }

    [[nodiscard]] uint32_t failing_verbs() const override { return 1U << injection_.fault.verb; }

    int errno_for(weft_verb verb) override {
        if (verb != injection_.fault.verb || !injection_.may_hit()) {
            return 0;
        }
        if (!injection_.is_next()) {
            injection_.notice_request();
            return 0;
        }
        injection_.count_hit();
        return injection_.fault.error;
    }
};

/// Counts send requests. The nth is held in its queue until its QP's earlier requests have
/// completed and the fault has started, so that it is exactly the first to meet the fault.
class SendTrigger final : public HcaEffect {
  public:
    SendTrigger(Injection& injection, uint32_t host)
        : HcaEffect(injection, injection.site.fabric.adapter(host)), node_(host) {}
    ~SendTrigger() override {
        for (const uint32_t number : held_) {
            if (hca::QueuePair* qp = adapter_.find_qp(number)) {
                qp->ring();
            }
        }
    }

    bool holds(const hca::QueuePair& qp, const hca::Verb& verb, bool is_idle) override {
        if (!injection_.is_next() || !counts(qp, verb)) {
            return false;
        }
        held_.insert(qp.number());
        if (is_idle) {
            injection_.start_soon();
        }
        return true;
    }

    void note_send(const hca::QueuePair& qp, const hca::Verb& verb) override {
        if (counts(qp, verb)) {
            injection_.notice_request();
        }
    }

  private:
    [[nodiscard]] bool counts(const hca::QueuePair& qp, const hca::Verb& verb) const {
        const Fault& fault = injection_.fault;
        const fabric::PortId port{node_, qp.egress().port().number()};
        return is_chosen(fault, qp) && verb.kind != hca::Verb::local &&
               fault.match.opcodes[raw(opcode(qp.service(), verb.operation(true, true)))] &&
               std::ranges::count(fault.ports, port) != 0;
    }

    uint32_t node_;
    std::set<uint32_t> held_;
};

} // namespace

Effects make_send_triggers(Injection& injection) {
    Effects triggers;
    for (const uint32_t node : injection.fault.nodes) {
        triggers.push_back(std::make_shared<SendTrigger>(injection, node));
    }
    return triggers;
}

std::shared_ptr<Effect> make_work_effect(Injection& injection, hca::Adapter& adapter) {
    switch (injection.fault.kind) {
    case Kind::hang:
        return std::make_shared<Hang>(injection, adapter);
    case Kind::verb_error:
        return std::make_shared<VerbErrors>(injection, adapter);
    default:
        return std::make_shared<WorkErrors>(injection, adapter);
    }
}

} // namespace weft::faults
