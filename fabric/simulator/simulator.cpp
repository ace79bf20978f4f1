// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/simulator.hpp"

namespace weft::simulator {

Simulator::Simulator(fabric::Fabric& fabric, Settings settings)
    : fabric_(fabric), cluster_(fabric, settings.hosts, settings.pkey, std::move(settings.sls)),
      limit_(settings.limit) {
    // Let pending real-time timers expire first, so that a run repeats exactly.
    constexpr Time long_enough = std::chrono::minutes{1};
    stand_in_for_manager();
    // Apply permanent degrade faults before the start, when retraining disturbs nothing.
    const auto later =
        std::ranges::stable_partition(settings.faults, [](const faults::Fault& fault) {
            return fault.kind == faults::Kind::degrade && fault.at == Time{} && fault.after == 0 &&
                   !fault.duration;
        });
    faults_.add({settings.faults.begin(), later.begin()});
    for (size_t index = 0; index < fabric.topology().nodes().size(); ++index) {
        fabric.node(index).traps().forget_all();
    }
    while (cluster_.step(long_enough)) {
    }
    give_times(settings);

    workload_ = make_workload(cluster_, std::move(settings.demand));
    while (!workload_->is_ready() && cluster_.step(2 * long_enough)) {
    }
    start_measuring();
    faults_.add({later.begin(), later.end()}, settings.fault_seed);
    workload_->start();
}

/// The subnet manager has gone, so links and switches that come back restore their own settings, as
/// the manager would have done.
void Simulator::stand_in_for_manager() const {
    for (const fabric::Topology::Cable& cable : fabric_.topology().cables()) {
        for (const fabric::PortId end : {cable.a, cable.b}) {
            if (fabric_.port(end).state() == link::PortState::active) {
                fabric_.port(end).activate_by_itself();
            }
            if (auto* each = fabric_.node_as<switching::Switch>(end.node)) {
                each->keep_settings();
            }
        }
    }
}

/// A packet passes two ports of a switch, and each takes half of its delay.
void Simulator::give_times(const Settings& settings) const {
    const std::vector<fabric::Topology::Cable> cables = fabric_.topology().cables();
    for (fabric::Topology::Cable cable : cables) {
        for (const fabric::PortId end : {cable.a, cable.b}) {
            fabric_.port(end).set_delay(fabric_.node(end.node).is_switch()
                                            ? settings.switch_delay / 2
                                            : settings.adapter_delay);
        }
        cable.pace = cable.pace == link::Cable::unpaced ? link::Cable::line_rate : cable.pace;
        fabric_.change_cable(cable.a, cable);
    }
}

void Simulator::start_measuring() {
    for (const fabric::Topology::Cable& cable : fabric_.topology().cables()) {
        fabric_.port(cable.a).current_counters() = fabric_.port(cable.b).current_counters() = {};
    }
    for (uint32_t rank = 0; rank < cluster_.size(); ++rank) {
        fabric_.port(cluster_[rank].end)
            .peer()
            ->line()
            .fault_hooks.push_back(probes_.emplace_back(latencies_, fabric_.scheduler()));
    }
    cluster_.reset_clock();
}

bool Simulator::advance(unsigned steps) {
    for (; steps != 0; --steps) {
        if (workload_->is_over()) {
            return false;
        }
        if (!cluster_.step(limit_)) {
            is_cut_short_ = fabric_.scheduler().next_due() != Time::max();
            return false;
        }
    }
    return true;
}

} // namespace weft::simulator
