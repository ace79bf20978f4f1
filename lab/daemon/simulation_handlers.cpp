// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Handlers for a simulation, which advances a little at a time so that progress can be shown.
#include "daemon/daemon.hpp"
#include "daemon/job_results.hpp"
#include "network/lockstep.hpp"
#include "simulator/answers.hpp"
#include "simulator/timeline_file.hpp"

#include <cmath>
#include <fstream>
#include <numeric>

namespace weft::daemon {
namespace {

std::vector<faults::Fault> read_simulated_faults(const Daemon& daemon,
                                                 const std::vector<api::ScenarioEntry>& entries) {
    std::vector<faults::Fault> all = read_faults(daemon, entries);
    for (size_t index = 0; index < all.size(); ++index) {
        if (is_of_addresses(all[index].kind)) {
            refuse("{}{} concerns the subnet manager, which does not run in a simulation",
                   entries[index].place.value_or(""), name_of(all[index].kind));
        }
    }
    return all;
}

using simulator::JobRun;
using simulator::Simulator;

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
    std::vector<double> times;
    std::vector<double> rates;
    for (const JobRun& run : simulator.runs()) {
        const auto name_of = [&](uint32_t rank) {
            const PortId end = simulator.cluster()[run.job.places[rank].hca].end;
            return simulator.cluster().fabric().topology().name_of(end.node);
        };
        for (const simulator::Task& task : tasks_of(run)) {
            const link::Time end =
                task.state == JobRun::State::unfinished ? simulator.now() : task.end;
            const double time = microseconds_of(std::max(end - task.start, link::Time{}));
            rates.push_back(time == 0 ? 0 : static_cast<double>(task.delivered) * 8e-3 / time);
            if (task.state == JobRun::State::done) {
                times.push_back(time);
            }
            report.tasks.push_back({name_of(task.rank), task.to ? name_of(*task.to) : api::Text{},
                                    api::TaskState{raw(task.state)}, task.bytes, task.delivered,
                                    microseconds_of(task.start), time, rates.back()});
        }
    }
    report.completion_us = percentiles_of(std::move(times));
    report.goodput_gbps = percentiles_of(std::move(rates));
}

uint64_t count_packet_hops(const fabric::Fabric& fabric) {
    const std::vector<uint64_t> hops =
        at_each(fabric, fabric.topology().cabled_ports(), &PortId::node,
                [&](PortId end) { return fabric.port(end).counters.receive_packets; });
    return std::reduce(hops.begin(), hops.end());
}

/// Returns the share of the time for which each port sent.
std::map<PortId, double> describe_links(fabric::Fabric& fabric, link::Time time,
                                        api::SimulationResult& report) {
    const double seconds = telemetry::Seconds{std::max(time, link::Time{1})}.count();
    std::vector<double> uses;
    std::map<PortId, double> loads;
    link::Time paused{};
    const std::vector<PortId> ends = fabric.topology().cabled_ports();
    for (const auto& [count, bits_per_second] :
         at_each(fabric, ends, &PortId::node, [&](PortId end) {
             return std::pair{fabric.port(end).current_counters(),
                              fabric.port(end).bits_per_second()};
         })) {
        const PortId end = ends[uses.size()];
        const uint64_t uncounted =
            fabric.topology().is_ethernet(end) ? wire::frame_gap + 2 : wire::vcrc_size;
        const uint64_t bits =
            8 * ((4 * count.transmit_words) + (uncounted * count.transmit_packets));
        const auto rate = static_cast<double>(bits_per_second);
        uses.push_back(std::min(static_cast<double>(bits) / rate / seconds, 1.0));
        paused += link::Time{count.paused_time};
        report.ecn_marks += count.ecn_marks;
        report.dropped_packets += count.transmit_discards + count.receive_errors +
                                  count.relay_errors + count.transmit_constraint_errors +
                                  count.receive_constraint_errors;
        report.links.push_back({fabric.topology().name_of(end),
                                fabric.topology().name_of(fabric.cable_at(end).other(end)),
                                rate / 1e9, count.transmit_packets, uses.back(),
                                static_cast<double>(count.transmit_wait) / 1e9 / seconds});
        loads[end] = uses.back();
    }
    report.link_use = percentiles_of(std::move(uses));
    report.paused_us = microseconds_of(paused);
    return loads;
}

Simulator& simulator_of(Daemon& daemon) {
    if (!daemon.simulator) {
        throw std::logic_error("no simulation has been started");
    }
    return *daemon.simulator;
}

uint64_t foresee_outages(Daemon& daemon, const ForeseeOutages& request) {
    return daemon.outages.emplace(daemon.fabric, read_simulated_faults(daemon, request.scenario))
        .size();
}

Done show_outage(Daemon& daemon, const ShowOutage& request) {
    if (daemon.outages) {
        daemon.outages->keep_routes();
        daemon.outages->show(request.index);
    }
    return {};
}

std::string start_simulation(Daemon& daemon, const StartSimulation& request) {
    const api::Simulate& wanted = request.wanted;
    if (daemon.simulator) {
        refuse("this lab has run its simulation");
    }
    daemon.fabric.shards().synchronize();
    daemon.timeline.reset(); // or its timer would become an event in the simulation
    const Simulator& started = daemon.simulator.emplace(
        daemon.fabric,
        Simulator::Settings{
            .hcas = request.hcas,
            .pkey = PKey{wanted.pkey},
            .sls = request.sls,
            .jobs = request.jobs,
            .faults = read_simulated_faults(
                daemon, wanted.scenario.value_or(std::vector<api::ScenarioEntry>{})),
            .fault_seed = wanted.seed,
            .outages = daemon.outages ? &*daemon.outages : nullptr,
            .reroute_delay = daemon.outages
                                 ? parse_time(wanted.reroute_delay, "the reroute delay", true)
                                 : link::Time{},
            .switch_delay = parse_time(wanted.switch_delay, "the switch delay", true),
            .adapter_delay = parse_time(wanted.hca_delay, "the HCA delay", true),
            .adding_delay = parse_time(wanted.adding_delay, "the adding delay", true),
            .limit = parse_time(wanted.time, "time"),
            .is_quick = wanted.quick});
    return std::string{started.reason_to_be_exact()};
}

SimulationProgress advance_simulation(Daemon& daemon, const AdvanceSimulation& /*request*/) {
    using Clock = std::chrono::steady_clock;
    Simulator& simulator = simulator_of(daemon);
    const Clock::time_point end = Clock::now() + std::chrono::milliseconds{100};
    bool goes_on = true;
    while (goes_on && at(daemon.fabric, 0, [&] { return Clock::now() < end; })) {
        goes_on = simulator.advance(100);
    }
    SimulationProgress progress{goes_on, microseconds_of(simulator.now())};
    for (const JobRun& run : simulator.runs()) {
        progress.operations += run.timings().size();
        progress.ended += run.operations_ended();
    }
    progress.packet_hops = goes_on ? 0 : count_packet_hops(daemon.fabric);
    return progress;
}

Done write_timeline_file(Daemon& daemon, const WriteTimeline& /*request*/) {
    std::ofstream file{posix::path_of(daemon.take_file())};
    write_timeline(file, simulator_of(daemon));
    if (!file.flush()) {
        refuse("cannot write the timeline to the attached file");
    }
    return {};
}

api::SimulationResult report_simulation(Daemon& daemon, const ReportSimulation& /*request*/) {
    Simulator& simulator = simulator_of(daemon);
    api::SimulationResult report{simulator.cluster().size(), microseconds_of(simulator.now()),
                                 simulator.is_quick(), count_packet_hops(daemon.fabric)};
    describe_tasks(simulator, report);
    const std::map<PortId, double> loads = describe_links(daemon.fabric, simulator.now(), report);
    for (const JobRun& run : simulator.runs()) {
        report.jobs.push_back(describe_job(simulator, run, loads));
    }
    const simulator::Latencies latencies = simulator.latencies();
    report.packet_latency_us = percentiles_by([&](double share) {
        const std::optional<link::Time> time = latencies.quantile(share);
        return time ? std::optional{microseconds_of(*time)} : std::nullopt;
    });
    return report;
}

} // namespace

void add_simulation_handlers(Daemon& daemon) {
    daemon.add(foresee_outages);
    daemon.add(show_outage);
    daemon.add(start_simulation);
    daemon.add(write_timeline_file, Daemon::own_rank);
    daemon.add(advance_simulation);
    daemon.add(report_simulation);
}

} // namespace weft::daemon
