// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Handlers that show the paths packets take: routes, traced messages and reduction trees.
#include "daemon/daemon.hpp"
#include "network/lockstep.hpp"
#include "telemetry/decode.hpp"
#include "telemetry/readers.hpp"
#include "topology/tiers.hpp"

#include <ranges>

namespace weft::daemon {
namespace {

/// "HOST:PORT", or else the host's first Active port, or else its first with a cable.
PortId host_port(fabric::Fabric& fabric, const std::string& name) {
    const fabric::Topology& topology = fabric.topology();
    PortId end;
    if (topology.names_a_port(name)) {
        end = topology.find_port(name);
    } else {
        end.node = topology.find(name).front();
        end.port = at(fabric, end.node, [&] { return fabric.node(end.node).first_active_port(); });
        end.port = end.port != 0 ? end.port : std::max(topology.first_cabled_port(end.node), 1U);
    }
    if (topology.nodes()[end.node].is_switch()) {
        refuse("{} is a switch, and not a host", topology.name_of(end.node));
    }
    if (topology.is_ethernet(end)) {
        refuse("{} is on Ethernet, and routes and messages are followed only on InfiniBand",
               topology.name_of(end));
    }
    (void)fabric.cable_at(end);
    return end;
}

PKey pkey_for_sending(const fabric::Fabric& fabric, PortId from, PortId to) {
    for (const PortId end : {from, to}) {
        if (at(fabric, end.node, [&] { return fabric.node(end.node).first_active_port(); }) !=
            end.port) {
            refuse("a message can be sent only between HCAs' first Active ports, and not at {}",
                   fabric.topology().name_of(end));
        }
    }
    const auto pkeys_of = [&](PortId end) {
        return at(fabric, end.node, [&] {
            const auto& table = fabric.node(end.node).end_port(end.port).pkeys;
            return std::vector(table.begin(), table.end());
        });
    };
    const std::vector<PKey> theirs = pkeys_of(to);
    for (const PKey pkey : pkeys_of(from)) {
        if (std::ranges::any_of(theirs, std::bind_front(may_talk, pkey))) {
            return pkey;
        }
    }
    refuse("{} and {} have no partition in which they may talk", fabric.topology().name_of(from),
           fabric.topology().name_of(to));
}

/// The source and destination ports of a route. Throws if they are in different subnets.
std::pair<PortId, PortId> ends_of(Daemon& daemon, const std::string& from, const std::string& to) {
    const std::pair ends{host_port(daemon.fabric, from), host_port(daemon.fabric, to)};
    const auto prefix_of = [&](PortId end) {
        return at(daemon.fabric, end.node,
                  [&] { return daemon.fabric.node(end.node).end_port(end.port).gid_prefix; });
    };
    if (const uint64_t prefix = prefix_of(ends.first); prefix != prefix_of(ends.second)) {
        refuse("{} and {} are in different subnets; follow each to their router",
               daemon.topology().name_of(ends.first), daemon.topology().name_of(ends.second));
    }
    return ends;
}

api::Hop hop_from(const fabric::Topology& topology, PortId port) {
    const fabric::Topology::Cable* cable = topology.cable_at(port);
    return {topology.name_of(port),
            cable != nullptr ? topology.name_of(cable->other(port)) : api::Text{}};
}

api::Way get_route(Daemon& daemon, const api::GetRoute& request) {
    const auto [from, to] = ends_of(daemon, request.from, request.to);
    const fabric::Routes routes = telemetry::read_routes_along(daemon.fabric, from, to);
    const Lid lid = routes.port(to).address.lid;
    fabric::Routes::Path path;
    api::Way way{routes.name_of(from), routes.name_of(to), raw(lid),
                 from == to || routes.trace(from, to, lid, path),
                 daemon.fabric.adaptive_sls() != 0};
    for (const fabric::Routes::Hop& hop : path) {
        way.hops.push_back(hop_from(daemon.topology(), hop.out));
    }
    return way;
}

ReadRoutes::Reply read_routes(Daemon& daemon, const ReadRoutes& request) {
    const std::optional<uint32_t> end = daemon.end_of_page(request.first);
    return {telemetry::read_routes(daemon.fabric, request.first, end.value_or(UINT32_MAX)), end};
}

api::AdaptiveRouting set_adaptive_routing(Daemon& daemon, const api::SetAdaptiveRouting& request) {
    if (request.levels) {
        daemon.fabric.route_adaptively(
            fabric::parse_adaptive_sls(*request.levels, daemon.topology()));
    }
    api::AdaptiveRouting routing;
    for (unsigned sl = 0; sl < fabric::sl_count; ++sl) {
        if ((daemon.fabric.adaptive_sls() >> sl & 1) != 0) {
            routing.service_levels.push_back(sl);
        }
    }
    return routing;
}

TraceStarted start_trace(Daemon& daemon, const StartTrace& request) {
    constexpr size_t most_kept = 32;
    const fabric::Topology& topology = daemon.topology();
    const auto [from, to] = ends_of(daemon, request.wanted.from, request.wanted.to);
    if (from == to) {
        refuse("a message from {} to itself crosses no cable", topology.name_of(from));
    }
    const PKey pkey = request.wanted.send ? pkey_for_sending(daemon.fabric, from, to) : PKey{};
    if (daemon.traces.size() == most_kept) {
        refuse("{} messages are being followed already", most_kept);
    }
    ++daemon.last_trace;
    daemon.traces.try_emplace(daemon.last_trace, daemon.fabric, daemon.last_trace, from, to,
                              parse_time(request.wanted.timeout, "timeout"));
    return {daemon.last_trace, topology.name_of(from.node), topology.name_of(to.node), pkey};
}

std::optional<api::TracedMessage> report_trace(Daemon& daemon, const ReportTrace& request) {
    const telemetry::MessageTrace& trace = daemon.traces.at(request.id);
    if (!trace.is_over() && !request.now) {
        return std::nullopt;
    }
    daemon.fabric.shards().synchronize(); // for other ranks' last hops
    const std::vector<link::Time> epochs = on_each_rank(daemon.fabric, []() -> link::Time {
        return std::chrono::system_clock::now().time_since_epoch() -
               std::chrono::steady_clock::now().time_since_epoch();
    });
    const auto time_of = [&](const fabric::TracedHop& hop) {
        return hop.time + epochs[daemon.fabric.rank_of(hop.port.node)];
    };
    api::TracedMessage message{trace.is_complete(), trace.packets()};
    const std::vector<telemetry::MessageTrace::Journey> journeys = trace.journeys();
    for (const auto& [payload_size, hops] : journeys) {
        api::TracedPacket& packet = message.packets.emplace_back(
            telemetry::name_of(hops[0].headers.opcode()), payload_size);
        link::Time time{}; // which never falls, even if the ranks' clocks disagree
        for (const fabric::TracedHop& each : hops) {
            time = std::max(time, time_of(each) - time_of(journeys[0].hops[0]));
            api::TracedHop& hop = packet.hops.emplace_back(hop_from(daemon.topology(), each.port),
                                                           time.count(), each.mark.attempt);
            for (const auto& [name, fields] : telemetry::decode(each.headers)) {
                hop.headers.push_back({std::string{name}, {fields.begin(), fields.end()}});
            }
        }
    }
    daemon.traces.erase(request.id);
    return message;
}

/// Empty if the node is no switch, or has never reduced.
api::Reductions describe_reductions(const fabric::Fabric& fabric, uint32_t index) {
    api::Reductions own;
    auto* each = fabric.node_as<switching::Switch>(index);
    if (each == nullptr || each->aggregator().counters.trees == 0) {
        return own;
    }
    const auto& counters = each->aggregator().counters;
    own.switches.push_back({fabric.topology().name_of(index),
                            {},
                            counters.trees,
                            counters.contributions,
                            counters.bytes,
                            counters.reductions,
                            counters.repeats});
    for (const switching::Branch& branch : each->aggregator().branches()) {
        own.switches.back().trees.emplace_back(
            weft::format("{:#x}", branch.job()), partition_of(branch.neighbors().front().pkey),
            branch.children(), branch.neighbors().size() == branch.children());
    }
    return own;
}

api::Reductions get_reductions(Daemon& daemon, const api::GetReductions& /*request*/) {
    api::Reductions all;
    for (const api::Reductions& part :
         at_each(daemon.fabric, std::views::iota(size_t{}, daemon.topology().nodes().size()),
                 std::identity{}, std::bind_front(describe_reductions, std::cref(daemon.fabric)))) {
        all.switches.insert(all.switches.end(), part.switches.begin(), part.switches.end());
    }
    return all;
}

} // namespace

void add_route_handlers(Daemon& daemon) {
    daemon.publish(get_route);
    daemon.publish(set_adaptive_routing);
    daemon.publish(get_reductions);
    daemon.add(get_route);
    daemon.add(set_adaptive_routing);
    daemon.add(read_routes);
    daemon.add(start_trace);
    daemon.add(report_trace);
}

} // namespace weft::daemon
