// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/simulator.hpp"

#include "network/lockstep.hpp"

namespace weft::simulator {

Simulator::Simulator(fabric::Fabric& fabric, Settings settings)
    : fabric_(fabric), settings_(std::move(settings)),
      cluster_(fabric, settings_.hcas, settings_.pkey, std::move(settings_.sls)),
      transfers_(cluster_, settings_.adding_delay) {
    // Let pending real-time timers expire first, so that a run repeats exactly.
    constexpr Time long_enough = std::chrono::minutes{1};
    stand_in_for_manager();
    if (settings_.outages != nullptr) {
        reroute(Time::min(), {}); // to the routes from before it was shown any outage
    }
    // Apply permanent degrade faults before the start, when retraining disturbs nothing.
    const auto later =
        std::ranges::stable_partition(settings_.faults, [](const faults::Fault& fault) {
            return fault.kind == faults::Kind::degrade && fault.at == Time{} && fault.after == 0 &&
                   !fault.duration;
        });
    faults_.add({settings_.faults.begin(), later.begin()});
    for (size_t index = 0; index < fabric.topology().nodes().size(); ++index) {
        if (fabric.is_here(index)) {
            fabric.node(index).traps().forget_all();
        }
    }
    while (cluster_.step(long_enough)) {
    }
    give_times();

    for (const workload::Job& job : settings_.jobs) {
        runs_.emplace_back(cluster_, transfers_, job);
    }
    cluster_.stir();
    while (!transfers_.are_trees_settled() && cluster_.step(2 * long_enough)) {
    }
    start_measuring();
    look_ahead();
    if (settings_.is_quick) {
        become_quick();
    }
    link_news_ = fabric.shards().listen<fabric::PortChanged>(
        [this](const fabric::PortChanged& /*change*/) { cluster_.after_turn(reactor_); });
    faults_.add({later.begin(), later.end()}, settings_.fault_seed);
    for (JobRun& run : runs_) {
        run.start();
    }
    cluster_.stir();
}

/// The subnet manager has gone, so links and switches that come back restore their own settings, as
/// the manager would have done.
void Simulator::stand_in_for_manager() const {
    for (const fabric::PortId end : fabric_.topology().cabled_ports()) {
        if (fabric_.is_here(end.node) && fabric_.port(end).state() == link::PortState::active) {
            fabric_.port(end).activate_by_itself();
        }
        if (auto* each = fabric_.node_as<switching::Switch>(end.node)) {
            each->keep_settings();
        }
    }
}

/// A packet passes two ports of a switch, and each takes half of its delay.
void Simulator::give_times() const {
    const fabric::Topology& topology = fabric_.topology();
    for (fabric::Topology::Cable cable : topology.cables()) {
        cable.pace = cable.pace == link::Cable::unpaced ? link::Cable::line_rate : cable.pace;
        fabric_.change_cable(cable.a, cable);
    }
    const std::vector<fabric::PortId> ends = topology.cabled_ports();
    const auto rates = at_each(fabric_, ends, &fabric::PortId::node, [this](fabric::PortId end) {
        const link::Port& port = fabric_.port(end);
        return port.state() == link::PortState::active ? port.bits_per_second() : 0;
    });
    std::vector<uint64_t> fastest(topology.nodes().size());
    for (size_t index = 0; index < ends.size(); ++index) {
        fastest[ends[index].node] = std::max(fastest[ends[index].node], rates[index]);
    }
    for (const fabric::PortId end : ends) {
        const bool is_switch = topology.nodes()[end.node].is_switch();
        fabric_.set_timing(end, is_switch ? settings_.switch_delay / 2 : settings_.adapter_delay,
                           is_switch ? fastest[end.node] : UINT64_MAX);
        if (auto* each = fabric_.node_as<switching::Switch>(end.node)) {
            each->aggregator().adding_delay = settings_.adding_delay;
        }
    }
}

void Simulator::start_measuring() {
    for (const fabric::PortId end : fabric_.topology().cabled_ports()) {
        if (fabric_.is_here(end.node)) {
            fabric_.port(end).current_counters() = {};
        }
    }
    for (fabric::Shard& shard : fabric_.shards()) {
        probes_.emplace_back(shard.scheduler);
    }
    for (uint32_t rank = 0; rank < cluster_.size(); ++rank) {
        if (const fabric::PortId end = cluster_[rank].end; fabric_.is_here(end.node)) {
            fabric_.port(end).probe(link::Taps::inward);
        }
    }
    cluster_.reset_clock();
}

bool Simulator::do_faults_watch_packets() const {
    return std::ranges::any_of(settings_.faults, [](const faults::Fault& fault) {
        return is_of_packets(fault.kind) || has_trigger(fault);
    });
}

/// A Lookout cannot foresee what a fault does at a packet, nor the completion of a datagram that a
/// tree's member sends. On Ethernet, credit returns within a nanosecond.
void Simulator::look_ahead() {
    const fabric::Topology& topology = fabric_.topology();
    const fabric::Division& division = fabric_.shards().division;
    if (division.shards * division.ranks == 1 || do_faults_watch_packets() ||
        transfers_.has_trees() || topology.has_ethernet()) {
        return;
    }
    for (fabric::Shard& shard : fabric_.shards()) {
        lookouts_.emplace_back(shard, fabric_.adaptive_sls() != 0);
    }
    for (uint32_t rank = 0; rank < cluster_.size(); ++rank) {
        const fabric::PortId end = cluster_[rank].end;
        if (const fabric::PortId far = fabric_.cable_at(end).other(end);
            fabric_.is_here(far.node)) {
            fabric_.port(far).probe(link::Taps::outward);
        }
    }
    const auto find_shortest = [&] {
        Time shortest = Time::max();
        for (const fabric::PortId end : topology.cabled_ports()) {
            const Time delay = fabric_.cable_at(end).delay();
            if (fabric_.crossing_at(end) != nullptr) {
                shortest = std::min(shortest, delay);
            } else if (!topology.nodes()[end.node].is_switch()) {
                shortest = std::min(shortest, delay + settings_.adapter_delay);
            }
        }
        return shortest;
    };
    cluster_.lookahead = std::max(std::ranges::min(on_each_rank(fabric_, find_shortest)), Time{1});
}

Latencies Simulator::latencies() const {
    Latencies own;
    for (const Latencies::Probe& probe : probes_) {
        own.add(probe.seen.counts);
    }
    Latencies all;
    for (const std::vector<uint64_t>& counts : on_each_rank(fabric_, [&] { return own.counts; })) {
        all.add(counts);
    }
    return all;
}

void Simulator::become_quick() {
    if (fabric_.topology().is_ethernet(cluster_[0].end)) {
        reason_to_be_exact_ = "on Ethernet, a connection's path is not known beforehand";
    } else if (do_faults_watch_packets()) {
        reason_to_be_exact_ = "a fault hits packets, or counts them";
    } else {
        const std::vector<bool> controlled = on_each_rank(fabric_, [this] {
            bool any = false;
            for (size_t node = 0; node < fabric_.topology().nodes().size(); ++node) {
                auto* each = fabric_.node_as<switching::Switch>(node);
                any |= each != nullptr && each->end_port(0).congestion;
            }
            return any;
        });
        transfers_.fast_forward.emplace(cluster_, transfers_.paths,
                                        2 * (settings_.adapter_delay + settings_.switch_delay),
                                        std::ranges::count(controlled, true) == 0);
        for (const faults::Fault& fault : settings_.faults) {
            const Time end = fault.duration ? fault.at + *fault.duration : Time::max();
            const bool flaps = fault.kind == faults::Kind::flap;
            transfers_.fast_forward->expect_fault(fault.at,
                                                  flaps ? fault.time + fault.up_time : Time{}, end);
            if (fault.duration && fault.kind == faults::Kind::degrade) {
                transfers_.fast_forward->expect_fault(end); // the link trains again
            }
        }
    }
}

void Simulator::react_to_links() {
    constexpr Time time_for_news = std::chrono::microseconds{100};
    start_afresh();
    // Adaptive routing's news of the change spreads, and changes the links that are in use.
    cluster_.after(time_for_news, [this] { start_afresh(); });
    if (settings_.outages != nullptr) {
        cluster_.after(settings_.reroute_delay, [this, seen = settings_.outages->present()] {
            reroute(now(), seen);
            start_afresh();
        });
    }
}

/// OpenSM knows nothing of the links that have failed since it saw that outage. But it does not
/// begin to avoid one that is back already.
void Simulator::reroute(Time time, const Outage& seen) {
    const Outage present = settings_.outages->present();
    Outage lasting = seen;
    std::erase_if(lasting, [&](uint32_t cable) {
        return !std::ranges::binary_search(present, cable) &&
               !std::ranges::binary_search(avoided_, cable);
    });
    for (const Outage& outage : {lasting, seen}) {
        if (const Outages::Tables* tables = settings_.outages->routes_for(outage)) {
            avoided_ = outage;
            reroutes_[time] = tables;
            load_routes_of(time);
            return;
        }
    }
}

bool Simulator::load_routes_of(Time time) {
    const auto later = reroutes_.upper_bound(time);
    if (later == reroutes_.begin() || std::prev(later)->second == loaded_) {
        return false;
    }
    loaded_ = std::prev(later)->second;
    for (const auto& [node, table] : *loaded_) {
        fabric_.switch_at(node).load_routes(table);
    }
    return true;
}

void Simulator::start_afresh() {
    if (transfers_.fast_forward) {
        transfers_.fast_forward->start_afresh();
    }
}

bool Simulator::advance(unsigned steps) {
    for (; steps != 0; --steps) {
        if (std::ranges::all_of(runs_, &JobRun::is_over)) {
            return false;
        }
        if (!cluster_.step(settings_.limit)) {
            if (cluster_.has_more_to_do()) {
                cluster_.stop_at(settings_.limit);
            }
            start_afresh(); // which brings what it has skipped up to date
            return false;
        }
    }
    return true;
}

} // namespace weft::simulator
