// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/outages.hpp"

#include "base/refusal.hpp"

#include <set>

namespace weft::simulator {
namespace {

using faults::Fault;

/// Whether its link is down for just the time that it gives.
bool is_timed(const Fault& fault) {
    return fault.kind != faults::Kind::flap && !has_trigger(fault);
}

Outage joined(const Outage& one, const Outage& other) {
    Outage both;
    std::ranges::set_union(one, other, std::back_inserter(both));
    return both;
}

using Causes = std::vector<std::pair<const Fault*, Outage>>;

/// The timed faults give one state for the moment. Each other may be on or off in that.
std::set<Outage> states_at(link::Time moment, const Causes& causes) {
    std::set<Outage> states{{}};
    for (const auto& [fault, cables] : causes) {
        const bool may_be_over = fault->duration && moment >= fault->at + *fault->duration;
        if (moment < fault->at || (may_be_over && !has_trigger(*fault))) {
            continue;
        }
        for (const Outage& state :
             is_timed(*fault) ? std::exchange(states, {}) : std::set{states}) {
            states.insert(joined(state, cables));
        }
        if (states.size() > Outages::most) {
            break;
        }
    }
    return states;
}

} // namespace

Outages::Outages(fabric::Fabric& fabric, const std::vector<Fault>& faults) : fabric_(fabric) {
    const fabric::Topology& topology = fabric.topology();
    fabric.shards().synchronize();
    Causes causes;
    std::set<link::Time> moments;
    for (const Fault& fault : faults) {
        if (fault.kind != faults::Kind::link_down && fault.kind != faults::Kind::flap &&
            fault.kind != faults::Kind::dead_switch) {
            continue;
        }
        std::set<uint32_t> cables;
        for (const fabric::PortId end : fault.ports) {
            const uint32_t cable = &fabric.cable_at(end) - topology.cables().data();
            if (is_up(cable) && !topology.is_ethernet(end)) {
                cables.insert(cable);
            }
        }
        causes.emplace_back(&fault, Outage{cables.begin(), cables.end()});
        at_risk_ = joined(at_risk_, causes.back().second);
        moments.insert({fault.at, fault.at + fault.duration.value_or(link::Time{})});
    }
    for (const link::Time moment : moments) {
        for (const Outage& state : states_at(moment, causes)) {
            foresee(state);
        }
    }
}

void Outages::foresee(const Outage& outage) {
    if (std::ranges::find(foreseen_, outage) == foreseen_.end()) {
        foreseen_.push_back(outage);
    }
    if (foreseen_.size() > most) {
        refuse(
            "the faults can take more than {} sets of links down, and OpenSM would have to route "
            "each; give fewer, or --reroute-delay never",
            most);
    }
}

bool Outages::is_up(uint32_t cable) const {
    return fabric_.state_of(fabric_.topology().cables()[cable].a) != link::PortState::down;
}

void Outages::show(size_t index) {
    shown_ = foreseen_.at(index);
    for (const uint32_t cable : at_risk_) {
        fabric_.set_plugged(fabric_.topology().cables()[cable].a,
                            !std::ranges::binary_search(shown_, cable));
    }
    fabric_.shards().synchronize();
}

void Outages::keep_routes() {
    Tables& tables = routes_[shown_];
    for (uint32_t node = 0; node < fabric_.topology().nodes().size(); ++node) {
        if (const auto* each = fabric_.node_as<switching::Switch>(node)) {
            tables.emplace_back(node, each->linear_table());
        }
    }
}

Outage Outages::present() const {
    Outage down;
    std::ranges::copy_if(at_risk_, std::back_inserter(down),
                         [this](uint32_t cable) { return !is_up(cable); });
    return down;
}

const Outages::Tables* Outages::routes_for(const Outage& outage) const {
    const auto found = routes_.find(outage);
    return found == routes_.end() ? nullptr : &found->second;
}

} // namespace weft::simulator
