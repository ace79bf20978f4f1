// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What faults do to links, to nodes, and to the work that an HCA is given.
#include "faults/injection.hpp"

#include <boost/hana/functional/overload.hpp>

namespace weft::faults {
namespace {

/// A link that is down, or slower or narrower than it could be.
class PoorLinks : public Effect {
  public:
    explicit PoorLinks(const Injection& injection) : restrictions_(injection.fault.ports.size()) {
        for (const fabric::PortId end : injection.fault.ports) {
            link::Port& port = injection.site.fabric.port(end);
            port.restrict(restrictions_[ports_.size()]);
            ports_.push_back(&port);
        }
        allow(injection.fault.rates);
    }

    ~PoorLinks() override { allow(link::Rates::all()); }

    void allow(link::Rates rates) {
        for (link::Restriction& restriction : restrictions_) {
            restriction.rates = rates;
        }
        std::ranges::for_each(ports_, &link::Port::renegotiate);
    }

  private:
    std::vector<link::Restriction> restrictions_;
    std::vector<link::Port*> ports_;
};

class Flapping final : public PoorLinks {
  public:
    explicit Flapping(Injection& injection) : PoorLinks(injection), injection_(injection) {
        wait();
    }

  private:
    void wait() {
        const Fault& fault = injection_.fault;
        if (is_down_) {
            injection_.count_hit(fault.time);
        }
        if (injection_.may_hit()) {
            injection_.site.fabric.scheduler().start(timer_, is_down_ ? fault.time : fault.up_time);
        }
    }

    void change() {
        is_down_ = !is_down_;
        allow(is_down_ ? injection_.fault.rates : link::Rates::all());
        wait();
    }

    Injection& injection_;
    bool is_down_ = true;
    link::Timer timer_{[this] { change(); }};
};

/// A node that somebody had stopped already stays so.
class PowerCut final : public Effect {
  public:
    explicit PowerCut(management::Node& node) : node_(node), had_power_(node.has_power()) {
        node_.set_power(false);
    }

    ~PowerCut() override {
        if (had_power_ && !node_.has_power()) {
            node_.set_power(true);
        }
    }

  private:
    management::Node& node_;
    bool had_power_;
};

/// Unless it is told which QP, it leaves the kernel's alone: IPoIB and management would get it
/// first.
class WorkErrors final : public Effect, public hca::HcaFaultHook {
  public:
    WorkErrors(Injection& injection, hca::Adapter& adapter) : injection_(injection) {
        adapter.fault_hooks.push_back(*this);
    }

    weft_wc_status status_for(const hca::QueuePair& qp, hca::WorkQueue queue) override {
        const Fault& fault = injection_.fault;
        return fault.kind == Kind::completion_error && fault.queue == queue && hits(qp)
                   ? fault.status
                   : WEFT_WC_SUCCESS;
    }

    bool overruns(const hca::QueuePair& qp) override {
        return injection_.fault.kind == Kind::cq_overrun && qp.state() != WEFT_QPS_ERROR &&
               hits(qp);
    }

  private:
    bool hits(const hca::QueuePair& qp) {
        const std::optional<uint32_t> wanted = injection_.fault.match.qp;
        const bool is_hit =
            injection_.may_hit() && (wanted ? qp.number() == *wanted : !qp.is_kernels());
        if (is_hit) {
            injection_.count_hit();
        }
        return is_hit;
    }

    Injection& injection_;
};

/// The reset that the driver resorts to cures it.
class Hang final : public Effect, public hca::HcaFaultHook {
  public:
    Hang(Injection& injection, hca::Adapter& adapter) : injection_(injection), adapter_(adapter) {
        adapter.fault_hooks.push_back(*this);
    }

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
    Injection& injection_;
    hca::Adapter& adapter_;
    bool is_cured_ = false;
};

void set_counters(const fabric::Fabric& fabric, const Fault& fault) {
    const fabric::PortId end = fault.ports.front();
    const auto* adapter = fabric.node_as<hca::Adapter>(end.node);
    // An HCA's own counters exist only while it has a driver.
    hca::Resources* resources = adapter != nullptr && !adapter->resources().empty()
                                    ? adapter->resources().front()
                                    : nullptr;
    const auto place_of = boost::hana::overload(
        [&](link::Counter of_port) { return &(fabric.port(end).current_counters().*of_port); },
        [&](weft_counter of_transport) {
            return resources != nullptr ? &resources->egress(end.port).counters.at(of_transport)
                                        : nullptr;
        },
        [&](weft_device_counter of_device) {
            return resources != nullptr ? &resources->keys.record.counters.at(of_device) : nullptr;
        });
    for (const auto& [counter, value] : fault.counters) {
        if (uint64_t* place = std::visit(place_of, counter)) {
            *place = value;
        }
    }
}

/// Null if the fault is over with that.
std::shared_ptr<Effect> strike_node(Injection& injection, uint32_t node) {
    const fabric::Fabric& fabric = injection.site.fabric;
    if (is_of_work(injection.fault.kind)) {
        return std::make_shared<WorkErrors>(injection, fabric.adapter(node));
    }
    switch (injection.fault.kind) {
    case Kind::fatal:
        std::ranges::for_each(fabric.adapter(node).functions(), &hca::Function::fail);
        return nullptr;
    case Kind::hang:
        return std::make_shared<Hang>(injection, fabric.adapter(node));
    case Kind::counters:
        set_counters(fabric, injection.fault);
        return nullptr;
    case Kind::dead_manager: // it is a program, which the lab ends when it is told of the fault
        return std::make_shared<Effect>();
    default:
        std::shared_ptr<Effect> cut = injection.site.power_cuts[node].lock();
        if (!cut) {
            injection.site.power_cuts[node] = cut = std::make_shared<PowerCut>(fabric.node(node));
        }
        return cut;
    }
}

} // namespace

Effects make_node_effects(Injection& injection) {
    const Fault& fault = injection.fault;
    if (fault.kind == Kind::flap) {
        return {std::make_shared<Flapping>(injection)};
    }
    if (!is_of_work(fault.kind)) {
        injection.count_hit();
    }
    if (fault.kind == Kind::link_down || fault.kind == Kind::degrade) {
        return {std::make_shared<PoorLinks>(injection)};
    }
    Effects effects;
    for (const uint32_t node : fault.nodes) {
        if (std::shared_ptr<Effect> effect = strike_node(injection, node)) {
            effects.push_back(std::move(effect));
        }
    }
    return effects;
}

} // namespace weft::faults
