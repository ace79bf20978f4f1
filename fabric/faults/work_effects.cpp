// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What faults do to the work that an HCA is given: its requests, its verbs and its commands.
#include "faults/injection.hpp"

#include <set>
#include <unordered_map>

namespace weft::faults {
namespace {

/// What an effect must be asked about.
enum Concern : uint8_t { sends, receives, completions, requests, device, concerns };

/// An effect that the HCA consults, through its HcaEffects.
class HcaEffect : public Effect, public hca::HcaFaultHook, public link::ListHook {
  public:
    HcaEffect(Injection& injection, hca::Adapter& adapter, Concern concern);

  protected:
    Injection& injection_;
    hca::Adapter& adapter_;

  private:
    std::shared_ptr<hca::HcaFaultHook> all_;
};

/// An HCA's fault hook. It asks each effect only about the QPs that it concerns.
class HcaEffects final : public hca::HcaFaultHook, public std::enable_shared_from_this<HcaEffects> {
  public:
    explicit HcaEffects(hca::Adapter& adapter) : adapter_(adapter) { adapter.fault_hook = this; }
    HcaEffects(const HcaEffects&) = delete;
    HcaEffects& operator=(const HcaEffects&) = delete;
    ~HcaEffects() override { adapter_.fault_hook = nullptr; }

    void add(HcaEffect& effect, Concern concern, std::optional<uint32_t> qp) {
        (qp ? by_qp_[concern][*qp] : of_many_[concern]).push_back(effect);
    }

    bool holds(const hca::QueuePair& qp, const hca::Verb& verb, bool is_idle) override {
        return any(requests, qp, [&](HcaEffect& each) { return each.holds(qp, verb, is_idle); });
    }
    void note_send(const hca::QueuePair& qp, const hca::Verb& verb) override {
        any(requests, qp, [&](HcaEffect& each) { return each.note_send(qp, verb), false; });
    }
    weft_wc_status status_for(const hca::QueuePair& qp, hca::WorkQueue queue) override {
        weft_wc_status status = WEFT_WC_SUCCESS;
        any(queue == hca::WorkQueue::send ? sends : receives, qp, [&](HcaEffect& each) {
            return (status = each.status_for(qp, queue)) != WEFT_WC_SUCCESS;
        });
        return status;
    }
    bool overruns(const hca::QueuePair& qp) override {
        return any(completions, qp, [&](HcaEffect& each) { return each.overruns(qp); });
    }

    [[nodiscard]] bool holds_commands() const override {
        return std::ranges::any_of(of_many_[device], &HcaFaultHook::holds_commands);
    }
    void note_reset() override {
        std::ranges::for_each(of_many_[device], &HcaFaultHook::note_reset);
    }
    [[nodiscard]] uint32_t failing_verbs() const override {
        uint32_t verbs = 0;
        for (const HcaEffect& each : of_many_[device]) {
            verbs |= each.failing_verbs();
        }
        return verbs;
    }
    /// Every effect sees the call, even after one has failed it, so that each counts all calls.
    int errno_for(weft_verb verb) override {
        int error = 0;
        for (HcaEffect& each : of_many_[device]) {
            error = std::max(error, each.errno_for(verb));
        }
        return error;
    }

  private:
    /// Unless a fault names a QP, it skips kernel QPs, or IPoIB and MAD traffic would be hit first.
    bool any(Concern concern, const hca::QueuePair& qp,
             const std::predicate<HcaEffect&> auto& ask) {
        const auto named = by_qp_[concern].find(qp.number());
        return (named != by_qp_[concern].end() && std::ranges::any_of(named->second, ask)) ||
               (!qp.is_kernels() && std::ranges::any_of(of_many_[concern], ask));
    }

    hca::Adapter& adapter_;
    std::array<link::List<HcaEffect>, concerns> of_many_;
    std::array<std::unordered_map<uint32_t, link::List<HcaEffect>>, concerns> by_qp_;
};

HcaEffect::HcaEffect(Injection& injection, hca::Adapter& adapter, Concern concern)
    : injection_(injection), adapter_(adapter) {
    auto* known = dynamic_cast<HcaEffects*>(adapter.fault_hook);
    const auto all =
        known != nullptr ? known->shared_from_this() : std::make_shared<HcaEffects>(adapter);
    all->add(*this, concern, concern == device ? std::nullopt : injection.fault.match.qp);
    all_ = all;
}

class WorkErrors final : public HcaEffect {
  public:
    using HcaEffect::HcaEffect;

    weft_wc_status status_for(const hca::QueuePair& /*qp*/, hca::WorkQueue /*queue*/) override {
        return hits() ? injection_.fault.status : WEFT_WC_SUCCESS;
    }

    bool overruns(const hca::QueuePair& qp) override {
        return qp.state() != WEFT_QPS_ERROR && hits();
    }

  private:
    bool hits() {
        const bool is_hit = injection_.may_hit();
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
    VerbErrors(Injection& injection, hca::Adapter& adapter)
        : HcaEffect(injection, adapter, device) {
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
        : HcaEffect(injection, injection.site.fabric.adapter(host), requests), node_(host) {}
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
        return verb.kind != hca::Verb::local &&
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
        return std::make_shared<Hang>(injection, adapter, device);
    case Kind::verb_error:
        return std::make_shared<VerbErrors>(injection, adapter);
    case Kind::cq_overrun:
        return std::make_shared<WorkErrors>(injection, adapter, completions);
    default:
        return std::make_shared<WorkErrors>(injection, adapter,
                                            injection.fault.is_of_receives ? receives : sends);
    }
}

} // namespace weft::faults
