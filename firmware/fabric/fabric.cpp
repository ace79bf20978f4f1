// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/fabric.hpp"

#include "fabric/tiers.hpp"
#include "wire/refusal.hpp"

namespace weft::fabric {

Fabric::Fabric(Topology topology) : topology_(std::move(topology)) { catch_up(); }

Fabric::~Fabric() { scheduler_.packets().forgive_credit(); }

void Fabric::catch_up() {
    for (const Topology::Node& node : std::span{topology_.nodes()}.subspan(nodes_.size())) {
        if (node.is_switch()) {
            nodes_.push_back(std::make_unique<switching::Switch>(scheduler_, node.identity,
                                                                 node.ports, node.rates));
            switch_at(nodes_.size() - 1).aggregator().on_join =
                std::bind_front(&ReductionManager::join, &reductions_, nodes_.size() - 1);
        } else { // a router answers management as an HCA does, and routes nothing
            nodes_.push_back(std::make_unique<hca::Hca>(scheduler_, node.type, node.identity,
                                                        node.ports, node.rates));
        }
        nodes_.back()->witness = witness_;
    }
    for (; cables_laid_ < topology_.cables().size(); ++cables_laid_) {
        const Topology::Cable& cable = topology_.cables()[cables_laid_];
        port(cable.a).connect(port(cable.b), cable);
    }
    route_adaptively(adaptive_levels_);
}

void Fabric::set_witness(management::Witness* witness) {
    witness_ = witness;
    for (const auto& each : nodes_) {
        each->witness = witness;
    }
}

void Fabric::route_adaptively(uint16_t levels) {
    if (std::exchange(adaptive_levels_, levels) == 0 && levels == 0) {
        return;
    }
    const Tiers tiers{topology_};
    for (uint32_t index = 0; index < nodes_.size(); ++index) {
        if (node(index).is_switch()) {
            switch_at(index).route_adaptively(levels, tiers.sides_of(index));
        }
    }
}

/// On a copy, so that a change that is refused half way leaves nothing behind.
void Fabric::grow(const std::function<void(Topology&)>& add) {
    Topology grown = topology_;
    add(grown);
    topology_ = std::move(grown);
    catch_up();
}

const Topology::Cable& Fabric::cable_at(End end) const {
    const Topology::Cable* cable = topology_.cable_at(end);
    if (cable == nullptr) {
        refuse("{} has no cable", topology_.name_of(end));
    }
    return *cable;
}

void Fabric::set_plugged(End end, bool plugged) const {
    const Topology::Cable& cable = cable_at(end);
    if (!plugged) {
        port(end).disconnect();
    } else if (port(end).peer() == nullptr) {
        port(cable.a).connect(port(cable.b), cable);
    }
}

void Fabric::change_cable(End end, const link::Cable& properties) {
    topology_.change_cable(cable_at(end).a, properties);
    if (port(end).peer() != nullptr) {
        port(end).change_cable(properties);
    }
}

void Fabric::remove_cable(End end) {
    set_plugged(end, false);
    topology_.remove_cable(end);
    --cables_laid_;
}

} // namespace weft::fabric
