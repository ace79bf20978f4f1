// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What faults do to links and to nodes.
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
            injection_.scheduler().start(timer_, is_down_ ? fault.time : fault.up_time);
        }
    }

    void change() {
        is_down_ = !is_down_;
        allow(is_down_ ? injection_.fault.rates : link::Rates::all());
        wait();
    }

    Injection& injection_;
    bool is_down_ = true;
    link::Task changer_{[this] { change(); }};
    link::Timer timer_{[this] { injection_.scheduler().at_end_of_turn(changer_); }};
};

/// Powers a node off while it exists. A node that was already off stays off afterwards.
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

/// A port that has another's LID or GUID while this exists.
class Duplicate final : public Effect {
  public:
    explicit Duplicate(const Injection& injection)
        : fabric_(injection.site.fabric), fault_(injection.fault) {
        pose_as(fault_.original, fault_.lid);
    }
    ~Duplicate() override { pose_as(fault_.ports.front(), std::nullopt); }

  private:
    void pose_as(fabric::PortId other, std::optional<Lid> lid) const {
        const fabric::PortId own = fault_.ports.front();
        const fabric::Topology::Node& model = fabric_.topology().nodes()[other.node];
        if (management::Node& node = fabric_.node(own.node); fault_.kind == Kind::duplicate_lid) {
            node.stick_lid(own.port, lid);
        } else {
            node.burn_guids(own.port, model.identity.guid, model.address(other.port).guid);
        }
    }

    const fabric::Fabric& fabric_;
    const Fault& fault_;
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

/// Applies the fault to one node. Returns null if the fault leaves no lasting effect.
std::shared_ptr<Effect> strike_node(Injection& injection, uint32_t node) {
    const fabric::Fabric& fabric = injection.site.fabric;
    switch (injection.fault.kind) {
    case Kind::fatal:
        std::ranges::for_each(fabric.adapter(node).functions(), &hca::Function::fail);
        return nullptr;
    case Kind::completion_error:
    case Kind::cq_overrun:
    case Kind::verb_error:
    case Kind::hang:
        return make_work_effect(injection, fabric.adapter(node));
    case Kind::duplicate_lid:
    case Kind::duplicate_guid:
        return std::make_shared<Duplicate>(injection);
    case Kind::counters:
        set_counters(fabric, injection.fault);
        return nullptr;
    case Kind::pcie_correctable:
    case Kind::pcie_fatal: // the supervisor has QEMU report these
        return nullptr;
    case Kind::dead_manager: // the supervisor kills OpenSM when it is told of the fault
        return std::make_shared<Effect>();
    default:
        std::shared_ptr<Effect> cut = injection.site.power_cuts.at(node).lock();
        if (!cut) {
            injection.site.power_cuts.at(node) = cut =
                std::make_shared<PowerCut>(fabric.node(node));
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
    if (!is_of_work(fault.kind) && fault.kind != Kind::verb_error) {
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
