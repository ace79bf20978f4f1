// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Handlers for a simulation, which advances a little at a time so that progress can be shown.
#include "daemon/daemon.hpp"

#include <cmath>

namespace weft::daemon {
namespace {

using simulator::Outcome;
using simulator::Simulator;

double microseconds_of(link::Time time) { return static_cast<double>(time.count()) / 1e3; }

api::Percentiles
percentiles_by(const std::function<std::optional<double>(double share)>& quantile) {
    return {quantile(0),    quantile(0.5),   quantile(0.9),
            quantile(0.99), quantile(0.999), quantile(1)};
}

api::Percentiles percentiles_of(std::vector<double> values) {
    std::ranges::sort(values);
    return percentiles_by([&](double share) {
        const auto count =
            static_cast<size_t>(std::ceil(share * static_cast<double>(values.size())));
        return values.empty() ? std::nullopt
                              : std::optional{values[std::max<size_t>(count, 1) - 1]};
    });
}

void describe_tasks(Simulator& simulator, api::SimulationResult& report) {
    const auto name_of = [&](uint32_t rank) {
        return simulator.cluster().fabric().topology().name_of(simulator.cluster()[rank].end.node);
    };
    std::vector<double> times;
    std::vector<double> rates;
    for (const Outcome& outcome : simulator.workload().outcomes()) {
        const link::Time end =
            outcome.state == Outcome::State::unfinished ? simulator.now() : outcome.end;
        const double time = microseconds_of(std::max(end - outcome.start, link::Time{}));
        rates.push_back(time == 0 ? 0 : static_cast<double>(outcome.delivered) * 8e-3 / time);
        if (outcome.state == Outcome::State::done) {
            times.push_back(time);
        }
        report.tasks.push_back(
            {name_of(outcome.host), outcome.to ? name_of(*outcome.to) : api::Text{},
             api::TaskState{raw(outcome.state)}, outcome.bytes, outcome.delivered,
             microseconds_of(outcome.start), time, rates.back()});
    }
    report.completion_us = percentiles_of(std::move(times));
    report.goodput_gbps = percentiles_of(std::move(rates));
}

void describe_links(fabric::Fabric& fabric, link::Time time, api::SimulationResult& report) {
    const double seconds = telemetry::Seconds{std::max(time, link::Time{1})}.count();
    std::vector<double> uses;
    link::Time paused{};
    for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
        for (const PortId end : {cable.a, cable.b}) {
            link::Port& port = fabric.port(end);
            const link::Counters& count = port.current_counters();
            const uint64_t uncounted = port.is_ethernet() ? wire::frame_gap + 2 : wire::vcrc_size;
            const uint64_t bits =
                8 * ((4 * count.transmit_words) + (uncounted * count.transmit_packets));
            const auto rate = static_cast<double>(port.bits_per_second());
            uses.push_back(std::min(static_cast<double>(bits) / rate / seconds, 1.0));
            paused += link::Time{count.paused_time};
            report.packet_hops += count.receive_packets;
            report.ecn_marks += count.ecn_marks;
            report.dropped_packets += count.transmit_discards + count.receive_errors +
                                      count.relay_errors + count.transmit_constraint_errors +
                                      count.receive_constraint_errors;
            report.links.push_back({fabric.topology().name_of(end),
                                    fabric.topology().name_of(cable.other(end)), rate / 1e9,
                                    count.transmit_packets, uses.back(),
                                    static_cast<double>(count.transmit_wait) / 1e9 / seconds});
        }
    }
    report.link_use = percentiles_of(std::move(uses));
    report.paused_us = microseconds_of(paused);
}

Simulator& simulator_of(Daemon& daemon) {
    if (!daemon.simulator) {
        throw std::logic_error("no simulation has been started");
    }
    return *daemon.simulator;
}

Done start_simulation(Daemon& daemon, const StartSimulation& request) {
    const api::Simulate& wanted = request.wanted;
    if (daemon.simulator) {
        refuse("this lab has run its simulation");
    }
    daemon.timeline.reset(); // or its timer would become an event in the simulation
    daemon.simulator.emplace(
        daemon.fabric,
        Simulator::Settings{
            .hosts = request.hcas,
            .pkey = PKey{wanted.pkey},
            .sls = request.sls,
            .demand = request.demand,
            .faults =
                read_faults(daemon, wanted.scenario.value_or(std::vector<api::ScenarioEntry>{})),
            .fault_seed = wanted.seed,
            .switch_delay = parse_time(wanted.switch_delay, "the switch delay", true),
            .adapter_delay = parse_time(wanted.hca_delay, "the HCA delay", true),
            .limit = parse_time(wanted.time, "time")});
    return {};
}

SimulationProgress advance_simulation(Daemon& daemon, const AdvanceSimulation& /*request*/) {
    using Clock = std::chrono::steady_clock;
    Simulator& simulator = simulator_of(daemon);
    const Clock::time_point end = Clock::now() + std::chrono::milliseconds{100};
    bool goes_on = true;
    while (goes_on && Clock::now() < end) {
        goes_on = simulator.advance(100);
    }
    return {goes_on, microseconds_of(simulator.now()), simulator.workload().tasks(),
            simulator.workload().tasks_ended()};
}

api::SimulationResult report_simulation(Daemon& daemon, const ReportSimulation& /*request*/) {
    Simulator& simulator = simulator_of(daemon);
    api::SimulationResult report{simulator.cluster().size(), microseconds_of(simulator.now())};
    describe_tasks(simulator, report);
    describe_links(daemon.fabric, simulator.now(), report);
    report.packet_latency_us = percentiles_by([&](double share) {
        const std::optional<link::Time> time = simulator.latencies().quantile(share);
        return time ? std::optional{microseconds_of(*time)} : std::nullopt;
    });
    return report;
}

} // namespace

void add_simulation_handlers(Daemon& daemon) {
    daemon.add(start_simulation);
    daemon.add(advance_simulation);
    daemon.add(report_simulation);
}

} // namespace weft::daemon
