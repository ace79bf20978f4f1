// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Handlers that show the paths packets take: routes, traced messages and reduction trees.
#include "daemon/daemon.hpp"
#include "telemetry/decode.hpp"
#include "telemetry/readers.hpp"
#include "topology/tiers.hpp"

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
        end.port = fabric.node(end.node).first_active_port();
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
        if (fabric.node(end.node).first_active_port() != end.port) {
            refuse("a message can be sent only between HCAs' first Active ports, and not at {}",
                   fabric.topology().name_of(end));
        }
    }
    for (const PKey pkey : fabric.node(from.node).end_port(from.port).pkeys) {
        if (fabric.node(to.node).end_port(to.port).find_partition(pkey)) {
            return pkey;
        }
    }
    refuse("{} and {} have no partition in which they may talk", fabric.topology().name_of(from),
           fabric.topology().name_of(to));
}

/// The source and destination ports of a route. Throws if they are in different subnets.
std::pair<PortId, PortId> ends_of(Daemon& daemon, const std::string& from, const std::string& to) {
    daemon.check_is_whole();
    const std::pair ends{host_port(daemon.fabric, from), host_port(daemon.fabric, to)};
    const auto prefix_of = [&](PortId end) {
        return daemon.fabric.node(end.node).end_port(end.port).gid_prefix;
    };
    if (prefix_of(ends.first) != prefix_of(ends.second)) {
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
    daemon.check_is_whole();
    ReadRoutes::Reply page{{}, daemon.end_of_page(request.first)};
    for (uint32_t index = request.first;
         index < page.next.value_or(daemon.topology().nodes().size()); ++index) {
        page.content.push_back(telemetry::read_routes_of(daemon.fabric, index));
    }
    return page;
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
    daemon.traces.try_emplace(++daemon.last_trace, daemon.fabric, from, to,
                              parse_time(request.wanted.timeout, "timeout"));
    return {daemon.last_trace, topology.name_of(from.node), topology.name_of(to.node), pkey};
}

std::optional<api::TracedMessage> report_trace(Daemon& daemon, const ReportTrace& request) {
    const telemetry::MessageTrace& trace = daemon.traces.at(request.id);
    if (!trace.is_over() && !request.now) {
        return std::nullopt;
    }
    api::TracedMessage message{trace.is_complete(), trace.packets()};
    for (const auto& [payload_size, hops] : trace.journeys()) {
        api::TracedPacket& packet = message.packets.emplace_back(
            telemetry::name_of(hops[0].headers.opcode()), payload_size);
        for (const auto& [port, time, headers] : hops) {
            api::TracedHop& hop =
                packet.hops.emplace_back(hop_from(daemon.topology(), port),
                                         (time - trace.journeys()[0].hops[0].time).count());
            for (const auto& [name, fields] : telemetry::decode(headers)) {
                hop.headers.push_back({std::string{name}, {fields.begin(), fields.end()}});
            }
        }
    }
    daemon.traces.erase(request.id);
    return message;
}

api::Reductions get_reductions(Daemon& daemon, const api::GetReductions& /*request*/) {
    api::Reductions all;
    for (uint32_t index = 0; index < daemon.topology().nodes().size(); ++index) {
        auto* each = daemon.fabric.node_as<switching::Switch>(index);
        if (each == nullptr || each->aggregator().counters.trees == 0) {
            continue;
        }
        const auto& counters = each->aggregator().counters;
        all.switches.push_back({daemon.topology().name_of(index),
                                {},
                                counters.trees,
                                counters.contributions,
                                counters.bytes,
                                counters.reductions,
                                counters.repeats});
        for (const switching::Branch& branch : each->aggregator().branches()) {
            all.switches.back().trees.emplace_back(
                weft::format("{:#x}", branch.job()), partition_of(branch.neighbors().front().pkey),
                branch.children(), branch.neighbors().size() == branch.children());
        }
    }
    return all;
}

} // namespace

void add_route_handlers(Daemon& daemon) {
    daemon.publish(get_route);
    daemon.publish(set_adaptive_routing);
    daemon.publish(get_reductions);
    daemon.add(read_routes);
    daemon.add(start_trace);
    daemon.add(report_trace);
}

} // namespace weft::daemon
