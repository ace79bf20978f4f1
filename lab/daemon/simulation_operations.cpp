// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations of "weft sim". It advances a little at a time, so that it can show progress.
#include "daemon/operations.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;
using simulator::Outcome;
using simulator::Simulator;

double microseconds_of(link::Time time) { return static_cast<double>(time.count()) / 1e3; }

/// `quantile` gives the value for a share, or null.
json percentiles_by(const auto& quantile) {
    return {{"min", quantile(0)},    {"p50", quantile(0.5)},     {"p90", quantile(0.9)},
            {"p99", quantile(0.99)}, {"p99.9", quantile(0.999)}, {"max", quantile(1)}};
}

json percentiles_of(std::vector<double> values) {
    std::ranges::sort(values);
    return percentiles_by([&](double share) {
        const auto count =
            static_cast<size_t>(std::ceil(share * static_cast<double>(values.size())));
        return values.empty() ? json{} : json(values[std::max<size_t>(count, 1) - 1]);
    });
}

void describe_tasks(Simulator& simulator, json& report) {
    constexpr std::array states{"unfinished", "done", "failed"};
    const auto name_of = [&](uint32_t rank) {
        return simulator.cluster().fabric().topology().name_of(simulator.cluster()[rank].end.node);
    };
    std::vector<double> times;
    std::vector<double> rates;
    json& tasks = report["tasks"] = json::array();
    for (const Outcome& outcome : simulator.workload().outcomes()) {
        const link::Time end =
            outcome.state == Outcome::State::unfinished ? simulator.now() : outcome.end;
        const double time = microseconds_of(std::max(end - outcome.start, link::Time{}));
        rates.push_back(time == 0 ? 0 : static_cast<double>(outcome.delivered) * 8e-3 / time);
        if (outcome.state == Outcome::State::done) {
            times.push_back(time);
        }
        tasks.push_back({{"host", name_of(outcome.host)},
                         {"to", outcome.to ? json(name_of(*outcome.to)) : json{}},
                         {"state", states.at(raw(outcome.state))},
                         {"bytes", outcome.bytes},
                         {"delivered", outcome.delivered},
                         {"start_us", microseconds_of(outcome.start)},
                         {"time_us", time},
                         {"gbps", rates.back()}});
    }
    report["completion_us"] = percentiles_of(std::move(times));
    report["goodput_gbps"] = percentiles_of(std::move(rates));
}

void describe_links(fabric::Fabric& fabric, link::Time time, json& report) {
    const double seconds = std::chrono::duration<double>{std::max(time, link::Time{1})}.count();
    std::vector<double> uses;
    uint64_t hops = 0;
    uint64_t lost = 0;
    link::Time paused{};
    uint64_t marks = 0;
    json& links = report["links"] = json::array();
    for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
        for (const fabric::PortId end : {cable.a, cable.b}) {
            link::Port& port = fabric.port(end);
            const link::Counters& count = port.current_counters();
            const uint64_t uncounted = port.is_ethernet() ? wire::frame_gap + 2 : wire::vcrc_size;
            const uint64_t bits =
                8 * ((4 * count.transmit_words) + (uncounted * count.transmit_packets));
            const auto rate = static_cast<double>(port.bits_per_second());
            uses.push_back(std::min(static_cast<double>(bits) / rate / seconds, 1.0));
            hops += count.receive_packets;
            paused += link::Time{count.paused_time};
            marks += count.ecn_marks;
            lost += count.transmit_discards + count.receive_errors + count.relay_errors +
                    count.transmit_constraint_errors + count.receive_constraint_errors;
            links.push_back(
                {{"from", fabric.topology().name_of(end)},
                 {"to", fabric.topology().name_of(cable.other(end))},
                 {"gbps", rate / 1e9},
                 {"packets", count.transmit_packets},
                 {"use", uses.back()},
                 {"waiting", static_cast<double>(count.transmit_wait) / 1e9 / seconds}});
        }
    }
    report["link_use"] = percentiles_of(std::move(uses));
    report["packet_hops"] = hops;
    report["dropped_packets"] = lost;
    report["paused_us"] = microseconds_of(paused);
    report["ecn_marks"] = marks;
}

Simulator& started(std::optional<Simulator>& simulator) {
    if (!simulator) {
        throw std::logic_error("no simulation has been started");
    }
    return *simulator;
}

} // namespace

json Operations::start_simulation(const Json& request, posix::Fd sls) {
    Simulator::Settings settings{
        .hosts = request.at("hosts"),
        .pkey = PKey{request.at("pkey").get<uint16_t>()},
        .sls = read_sls(request, sls),
        .demand = {request.at("workload"), request.at("bytes"), request.at("seed")},
        .faults = read_faults(request),
        .fault_seed = request.at("seed"),
        .switch_delay = link::Time{request.at("switch_delay")},
        .adapter_delay = link::Time{request.at("adapter_delay")},
        .limit = link::Time{request.at("limit")}};
    for (const json& flow : request.at("flows")) {
        const auto sl = flow.at(3).is_null() ? std::nullopt : std::optional{flow[3].get<uint8_t>()};
        settings.demand.flows.push_back(
            {flow.at(0), flow.at(1).get<uint32_t>(), flow.at(2), sl, link::Time{flow.at(4)}});
    }
    simulator_.emplace(fabric_, std::move(settings));
    return {{"hosts", simulator_->cluster().size()}};
}

json Operations::advance_simulation(const Json& /*request*/) {
    using Clock = std::chrono::steady_clock;
    Simulator& simulator = started(simulator_);
    const Clock::time_point end = Clock::now() + std::chrono::milliseconds{100};
    bool goes_on = true;
    while (goes_on && Clock::now() < end) {
        goes_on = simulator.advance(100);
    }
    return {{"goes_on", goes_on},
            {"time_us", microseconds_of(simulator.now())},
            {"tasks", simulator.workload().tasks()},
            {"ended", simulator.workload().tasks_ended()}};
}

json Operations::report_simulation(const Json& /*request*/) {
    Simulator& simulator = started(simulator_);
    json report{{"hosts", simulator.cluster().size()},
                {"time_us", microseconds_of(simulator.now())}};
    describe_tasks(simulator, report);
    describe_links(fabric_, simulator.now(), report);
    report["packet_latency_us"] = percentiles_by([&](double share) {
        const std::optional<link::Time> time = simulator.latencies().quantile(share);
        return time ? json(microseconds_of(*time)) : json{};
    });
    return report;
}

} // namespace weft::device
