// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Watching the fabric: its map, its rates, its routes, a diagnosis, and its events.
#include "routes/files.hpp"
#include "supervisor/call.hpp"
#include "supervisor/metrics.hpp"
#include "supervisor/readings.hpp"
#include "supervisor/reports.hpp"
#include "supervisor/sa_client.hpp"

#include <boost/scope/defer.hpp>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

/// Takes a new reading of the fabric, and runs `report` on it in another thread.
template <class Report>
Task<std::invoke_result_t<Report, const telemetry::Reading&>> report_on_fabric(Supervisor& lab,
                                                                               Report report) {
    auto work = [report, reading = co_await read_fabric(lab)] { return report(reading); };
    co_return co_await lab.loop.offload(std::move(work));
}

Task<std::string> get_metrics(Call& call, api::GetMetrics /*request*/) {
    return report_on_fabric(call.lab, write_metrics);
}

Task<api::Partitions> get_partitions(Call& call, api::GetPartitions /*request*/) {
    return report_on_fabric(call.lab, partitions_of);
}

/// Reads the tiers after the nodes, so that they cover every node even if one is added meanwhile.
Task<api::Map> get_fabric(Call& call, api::GetFabric /*request*/) {
    telemetry::Reading reading = co_await read_fabric(call.lab);
    auto draw = [reading = std::move(reading),
                 tiers = co_await call.lab.fabric.ask(daemon::ReadTiers{})] {
        return map_of(reading, tiers);
    };
    co_return co_await call.lab.loop.offload(std::move(draw));
}

Task<api::PortDetails> get_port(Call& call, api::GetPort request) {
    api::PortDetails port = co_await call.lab.fabric.ask(std::move(request));
    port.history = call.lab.activity.history_of({port.node_index, port.base.port});
    co_return port;
}

Task<api::Top> get_top(Call& call, api::GetTop request) {
    const Duration interval = parse_time(request.interval, "interval");
    const auto before = std::make_shared<telemetry::Reading>(co_await read_fabric(call.lab));
    co_await sleep_for(interval);
    auto rank = [before, rows = request.rows](const telemetry::Reading& after) {
        return top_between(*before, after, rows);
    };
    co_return co_await report_on_fabric(call.lab, std::move(rank));
}

Task<std::string> get_routes(Call& call, api::GetRoutes request) {
    telemetry::DiagnosisInput input = co_await add_routes(call.lab, telemetry::DiagnosisInput{});
    for (const auto& [manager, warning] : co_await call.lab.fabric.ask(daemon::GetFallbacks{})) {
        call.warn(warning);
    }
    auto write = [routes = std::move(input.routes), request] {
        std::ostringstream text;
        request.dump ? write_forwarding_dump(text, routes) : write_routes(text, routes);
        return std::move(text).str();
    };
    co_return co_await call.lab.loop.offload(std::move(write));
}

/// The port to ask a manager from: its own, or if another rank has that, one of this rank's in the
/// same subnet. There may be none.
std::optional<fabric::PortId> find_asking_port(const Plan& plan,
                                               const std::vector<daemon::Subnet>& subnets,
                                               fabric::PortId manager) {
    if (manager.node >= plan.rank_of.size() || plan.rank_of[manager.node] == plan.rank) {
        return manager;
    }
    for (const daemon::Subnet& subnet : subnets) {
        if (std::ranges::count(subnet.members, manager) != 0) {
            return subnet.asking_port;
        }
    }
    return std::nullopt;
}

Task<telemetry::SubnetManager> examine_manager(Supervisor& lab, fabric::PortId port, Lid lid,
                                               fabric::PortId from) {
    auto ask = [folder = lab.folder, port, lid, from] {
        return ask_manager(folder, port, lid, from);
    };
    telemetry::SubnetManager manager = co_await lab.loop.offload(std::move(ask));
    if (manager.state == telemetry::SubnetManager::master) {
        auto fallbacks = co_await lab.fabric.ask(daemon::GetFallbacks{});
        manager.fallback = fallbacks[port];
    }
    co_return manager;
}

/// By default it watches for two seconds, or for seven if a link may be flapping.
Task<api::Diagnosis> get_diagnosis(Call& call, api::GetDiagnosis request) {
    constexpr unsigned most_at_once = 4;
    Supervisor& lab = call.lab;
    const Duration time = parse_time(request.time.value_or("2s"), "time");
    if (call.is_from_web() && time > 30s) {
        refuse("time is at most 30s");
    }
    if (call.is_from_web() && lab.diagnoses >= most_at_once) {
        throw http::Refusal(429, weft::format("{} diagnoses are running already", most_at_once));
    }
    ++lab.diagnoses;
    const boost::scope::defer_guard done{[&] { --lab.diagnoses; }};
    telemetry::DiagnosisInput input;
    input.before = co_await read_fabric(lab);
    co_await sleep_for(time);
    input.after = co_await read_fabric(lab);
    if (!request.time && may_be_flapping(input.after)) {
        co_await sleep_for(5s);
        input.after = co_await read_fabric(lab);
    }
    input = co_await add_routes(lab, std::move(input));
    input.topology = co_await read_topology(lab);
    input.partitions = partitions_in_use(lab.folder);
    std::vector<daemon::Subnet> subnets;
    if (lab.plan.ranks > 1) {
        subnets = co_await lab.fabric.ask(daemon::GetSubnets{});
    }
    for (const fabric::PortId port : manager_ports(input.after)) {
        const telemetry::PortReading* own = input.after.find(port);
        const Lid lid = (own != nullptr ? *own : input.after.ports_of(port.node).front()).lid;
        if (const std::optional<fabric::PortId> from = find_asking_port(lab.plan, subnets, port)) {
            input.managers.push_back(co_await examine_manager(lab, port, lid, *from));
        }
    }
    auto judge = [input = std::move(input)] { return diagnosis_of(input); };
    co_return co_await lab.loop.offload(std::move(judge));
}

auto events_after(const Supervisor& lab, uint64_t id) {
    return std::ranges::subrange{
        std::ranges::upper_bound(lab.timeline, id, {}, &api::TimelineEvent::id),
        lab.timeline.end()};
}

Task<api::Timeline> get_timeline(Call& call, api::GetTimeline request) {
    const Supervisor& lab = call.lab;
    const uint64_t after = request.after.value_or(0);
    const Duration wait = parse_time(request.wait.value_or("0"), "wait", true);
    co_await call.lab.loop.until([&] { return lab.check(), !events_after(lab, after).empty(); },
                                 wait);
    const auto events = events_after(lab, after);
    co_return api::Timeline{{events.begin(), events.end()}};
}

/// A client that falls behind misses samples, and the events that have left the timeline.
Task<std::string> get_events(Call& call, api::GetEvents request) {
    Supervisor& lab = call.lab;
    const api::Text resumed = call.exchange.request.header("last-event-id");
    uint64_t last =
        resumed ? parse_whole(*resumed, "Last-Event-ID", 0, UINT64_MAX) : request.after.value_or(0);
    const std::shared_ptr<void> subscription = co_await lab.activity.subscribe();
    uint64_t samples = lab.activity.samples_taken();
    for (std::string revision; !lab.has_ended();) {
        for (const api::TimelineEvent& event : events_after(lab, last)) {
            call.exchange.send_event(event.kind, api::to_body(event), last = event.id);
        }
        if (std::exchange(revision, lab.activity.revision()) != lab.activity.revision()) {
            call.send(api::FabricChanged{revision});
        }
        if (std::exchange(samples, lab.activity.samples_taken()) != lab.activity.samples_taken()) {
            // Writing an SSE comment detects a client that has gone.
            request.activity ? call.exchange.send_event(api::Activity::event, lab.activity.latest())
                             : call.exchange.send(":\n\n");
        }
        co_await call.exchange.drain();
        co_await lab.loop.until([&] {
            return lab.has_ended() || (lab.check(), !events_after(lab, last).empty()) ||
                   samples != lab.activity.samples_taken();
        });
    }
    co_return "{}";
}

} // namespace

void add_telemetry_handlers(Router& router) {
    router.add(get_metrics);
    router.add(get_partitions);
    router.add(get_fabric);
    router.add(get_port);
    router.add(get_top);
    router.add(get_routes);
    router.add(get_diagnosis);
    router.add(get_timeline);
    router.add(get_events);
}

} // namespace weft::lab
