// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Traffic among hosts that have no VM: live, traced or simulated.
#include "hosts/patterns.hpp"
#include "supervisor/participants.hpp"

#include <boost/scope/defer.hpp>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

Task<api::Job> start_traffic(Call& call, api::StartTraffic request) {
    daemon::ChooseHcas choice{request.pattern, request.nodes.value_or(api::Texts{})};
    // An incast that names only its receiver has all other HCAs as senders.
    choice.adds_all = choice.names.size() <= (request.pattern == "incast" ? 1 : 0);
    const Participants chosen = co_await Participants::choose(call, std::move(choice));
    const size_t count = chosen.hcas.size();
    hosts::Peers peers =
        hosts::peers_in(hosts::make_pairs(request.pattern, count, request.seed), count);
    Participants::Sls sls =
        co_await chosen.find_sls(call.lab, request.sl, std::move(peers), PKey{request.pkey});
    daemon::StartFlows start{request, chosen.indexes(), std::move(sls.of_paths)};
    const api::Job job = co_await call.lab.fabric.ask(std::move(start));
    if (!sls.are_known) {
        call.warn("no subnet manager tells some paths' service levels, so their flows use SL 0");
    }
    co_return job;
}

Task<api::Outcome> wait_for_traffic(Call& call, api::WaitForTraffic request) {
    while (co_await call.lab.fabric.ask(daemon::CountRunningFlows{request.job}) != 0) {
        co_await sleep_for(20ms);
    }
    co_return call.outcome();
}

Task<api::TracedMessage> trace_message(Call& call, api::Trace request) {
    FabricLink& fabric = call.lab.fabric;
    if (request.send) {
        parse_size(*request.send, "send", 1 << 20);
    }
    co_await uninterrupted(); // until the trace and the job have someone to end them
    daemon::StartTrace start{request};
    const daemon::TraceStarted trace = co_await fabric.ask(std::move(start));
    std::optional<unsigned> job;
    const boost::scope::defer_guard clear_up{[&] {
        fabric.tell(daemon::ReportTrace{trace.id, true});
        if (job) {
            fabric.tell(api::StopTraffic{job});
        }
    }};
    if (request.send) {
        const api::StartTraffic message{"pairs",      api::Texts{trace.from, trace.to},
                                        request.send, request.send,
                                        {},           raw(trace.pkey)};
        job = (co_await start_traffic(call, message)).job;
    }
    co_await asio::this_coro::reset_cancellation_state();
    for (;;) {
        co_await sleep_for(20ms);
        if (auto message = co_await fabric.ask(daemon::ReportTrace{trace.id})) {
            co_return std::move(*message);
        }
    }
}

simulator::Demand demand_of(const api::Simulate& request) {
    using simulator::Demand;
    Demand demand{request.workload, parse_size(request.bytes, "bytes", Demand::most_bytes),
                  request.seed};
    const size_t hosts = request.hosts.value_or(api::Texts{}).size();
    for (const api::SimulatedFlow& flow :
         request.flows.value_or(std::vector<api::SimulatedFlow>{})) {
        if (flow.from == flow.to || std::max(flow.from, flow.to) >= hosts ||
            flow.bytes - 1 >= Demand::most_bytes || flow.sl >= fabric::sl_count ||
            flow.start_ns > INT64_MAX / 2 || demand.flows.size() == Demand::most_flows) {
            refuse("flow {} is not between two of the hosts, or is past a limit",
                   demand.flows.size());
        }
        demand.flows.push_back(
            {flow.from, flow.to, flow.bytes, flow.sl, link::Time{flow.start_ns}});
    }
    if (demand.flows.empty() ? std::ranges::count(simulator::workload_names, demand.name) == 0
                             : demand.name != "flows") {
        refuse("{} is no workload; with flows it is \"flows\"", quote(demand.name));
    }
    return demand;
}

/// Queries the path SLs, stops the OpenSMs, and starts the simulator.
Task<> start_simulation(Call& call, const api::Simulate& request) {
    Supervisor& lab = call.lab;
    if (lab.plan.purpose != Purpose::simulation) {
        refuse(R"(a simulation needs a lab of its own, which "weft sim" starts)");
    }
    if (std::ranges::any_of(lab.managers, [](const OpenSm& each) {
            return each.complaints.has_failed_to_sweep();
        })) {
        throw Failure(Status::lab, "OpenSM could not configure the fabric; see {}",
                      lab.folder.command("logs"));
    }
    daemon::StartSimulation start{request, demand_of(request)};
    start.wanted.flows.reset();
    daemon::ChooseHcas choice{request.workload, request.hosts.value_or(api::Texts{}),
                              !request.hosts};
    const Participants chosen = co_await Participants::choose(call, std::move(choice));
    // Unconfigured, Debian's OpenSM gives every path SL 0, so skip the slow queries.
    const bool is_plain = lab.plan.manager.config.empty() && lab.plan.manager.program.empty();
    const std::optional<uint8_t> sl = is_plain ? request.sl.value_or(0) : request.sl;
    hosts::Peers peers = sl ? hosts::Peers{} : peers_in(start.demand, chosen.hcas.size());
    Participants::Sls sls = co_await chosen.find_sls(lab, sl, std::move(peers), PKey{request.pkey});
    if (!sls.are_known) {
        throw Failure(Status::lab,
                      "OpenSM does not tell the paths' service levels; see {}, or give --sl",
                      lab.folder.command("logs"));
    }
    for (OpenSm& manager : lab.managers) {
        manager.set_wanted(false);
    }
    co_await lab.settle();
    start.hcas = chosen.indexes();
    start.sls = std::move(sls.of_paths);
    co_await lab.fabric.ask(std::move(start));
}

Task<api::SimulationResult> simulate(Call& call, api::Simulate request) {
    co_await start_simulation(call, request);
    const auto seconds = [began = std::chrono::steady_clock::now()] {
        return telemetry::Seconds{std::chrono::steady_clock::now() - began}.count();
    };
    for (double next_word = 1;;) {
        const daemon::SimulationProgress progress =
            co_await call.lab.fabric.ask(daemon::AdvanceSimulation{});
        if (!progress.goes_on) {
            break;
        }
        if (seconds() >= next_word) {
            call.say(weft::format("{:.1f} simulated µs, and {} of {} tasks have ended ({:.0f} s)",
                                  progress.time_us, progress.ended, progress.tasks, seconds()));
            next_word += std::clamp(next_word / 4, 1.0, 10.0);
        }
    }
    const double taken = seconds();
    api::SimulationResult result = co_await call.lab.fabric.ask(daemon::ReportSimulation{});
    call.say(weft::format("{} packet-hops in {:.3f} s", result.packet_hops, taken));
    co_return result;
}

} // namespace

void add_traffic_handlers(Router& router) {
    router.add(start_traffic);
    router.add(wait_for_traffic);
    router.add(trace_message);
    router.add(simulate);
}

} // namespace weft::lab
