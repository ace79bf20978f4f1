// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds pairs of hosts that are cabled together but cannot reach each other: links are down, the
// forwarding tables have no working route, or the path's SL maps to no usable VL.
#include "diagnosis/examination.hpp"
#include "routes/sources.hpp"

#include <map>

namespace weft::telemetry {
namespace {

constexpr size_t most_related = 10;

using Hosts = std::vector<const PortReading*>;

/// Where to report a cut-off host: its switch, if the link is up or the switch dead; else its port.
std::string place_of_outcast(const Examination& examination, const PortReading& host) {
    const bool is_switchs = examination.now.is_on_switch(host.peer) &&
                            (host.is_up() || examination.is_dead(host.peer.node));
    return is_switchs ? examination.now.name_of(host.peer.node) : examination.now.name_of(host.end);
}

/// `parts` are cabled together but split by down links. All but the largest count as cut off.
void report_outcasts(Examination& examination, std::vector<const Hosts*> parts) {
    std::ranges::stable_sort(parts, std::greater{}, [](const Hosts* part) {
        return std::pair{part->size(), part->front()->is_up()};
    });
    size_t all = 0;
    std::map<std::string, Hosts> outcasts;
    for (const Hosts* part : parts) {
        if (std::exchange(all, all + part->size()) != 0) {
            Hosts& hosts = outcasts[place_of_outcast(examination, *part->front())];
            hosts.insert(hosts.end(), part->begin(), part->end());
        }
    }
    for (const auto& [place, hosts] : outcasts) {
        Finding finding{"unreachable", place,
                        weft::format("{} cut off from the other {}: {} pairs",
                                     hosts.size() == 1
                                         ? "1 host port is"
                                         : weft::format("{} host ports are", hosts.size()),
                                     all - hosts.size(), 2 * hosts.size() * (all - hosts.size()))};
        for (const PortReading* host :
             std::span{hosts}.first(std::min(hosts.size(), most_related))) {
            if (const std::string name = examination.now.name_of(host->end); name != place) {
                finding.related.push_back(name);
            }
        }
        examination.findings.push_back(std::move(finding));
    }
}

struct DeadEnd {
    uint64_t pairs = 0;
    PortId from; ///< with `to`, one example of the pairs
    PortId to;
};

/// The last switch that the packet has reached.
uint32_t last_switch(const fabric::Routes& routes, const fabric::Routes::Path& path) {
    const PortId last = path.back().out;
    const uint32_t beyond = routes.port(last).peer.value_or(last).node;
    return routes.nodes[beyond].is_switch ? beyond : last.node;
}

void trace_all(const fabric::Routes& routes, const Hosts& hosts,
               std::map<uint32_t, DeadEnd>& dead_ends) {
    std::vector<PortId> active;
    std::map<PortId, fabric::Sources<PortId>> groups;
    for (const PortReading* host : hosts) {
        if (host->end.node < routes.nodes.size() && routes.port(host->end).peer) {
            groups[entrance_of(routes, host->end)].members.push_back(
                active.emplace_back(host->end));
        }
    }
    fabric::Routes::Path path;
    for (const PortId to : active) {
        const management::Address& address = routes.port(to).address;
        for (const auto& [entrance, sources] : groups) {
            const auto [from, count] = sources.towards(to);
            for (unsigned offset = 0; from != nullptr && offset < 1U << address.lmc; ++offset) {
                if (!routes.trace(*from, to, static_cast<Lid>(raw(address.lid) + offset), path)) {
                    DeadEnd& dead_end = dead_ends[last_switch(routes, path)];
                    dead_end = {dead_end.pairs + count, *from, to};
                    break;
                }
            }
        }
    }
}

/// Counts broken paths by the port at which their SL maps to no VL, or to a VL with no weight.
std::map<PortId, DeadEnd> find_missing_vls(const fabric::Routes& routes) {
    std::map<PortId, DeadEnd> dead_ends;
    const std::vector<PortId> ports =
        routes.discarded_sls() != 0 ? routes.host_ports() : std::vector<PortId>{};
    fabric::Routes::Path whole;
    fabric::Routes::Path passed;
    for (const PortId from : ports) {
        for (const PortId to : ports) {
            const Lid lid = routes.port(to).address.lid;
            if (from != to && routes.may_talk(from, to) &&
                !routes.delivers(from, to, lid, passed) && routes.trace(from, to, lid, whole)) {
                DeadEnd& dead_end = dead_ends[whole[passed.size()].out];
                dead_end = {dead_end.pairs + 1, from, to};
            }
        }
    }
    return dead_ends;
}

void report(Examination& examination, std::string place, const DeadEnd& dead_end,
            std::string_view cause) {
    const std::string from = examination.input.routes.name_of(dead_end.from);
    const std::string to = examination.input.routes.name_of(dead_end.to);
    examination.findings.push_back(
        {"unreachable",
         std::move(place),
         weft::format("the routes of {} pair{} end here{}, such as that from {} to {}",
                      dead_end.pairs, dead_end.pairs == 1 ? "" : "s", cause, from, to),
         {from, to}});
}

} // namespace

void examine_reach(Examination& examination) {
    const Reading& now = examination.now;
    std::map<uint32_t, Hosts> joined;
    for (const PortReading& port : now.ports) {
        if (now.is_on_host(port.end)) {
            joined[examination.joined[examination.position_of(port)]].push_back(&port);
        }
    }
    std::map<uint32_t, std::vector<const Hosts*>> cabled;
    std::map<uint32_t, DeadEnd> dead_ends;
    for (const auto& [part, hosts] : joined) {
        cabled[examination.cabled[examination.position_of(*hosts.front())]].push_back(&hosts);
        trace_all(examination.input.routes, hosts, dead_ends);
    }
    for (const auto& [whole, parts] : cabled) {
        report_outcasts(examination, parts);
    }
    const fabric::Routes& routes = examination.input.routes;
    for (const auto& [node, dead_end] : dead_ends) {
        report(examination, routes.nodes[node].name, dead_end, "");
    }
    for (const auto& [port, dead_end] : find_missing_vls(routes)) {
        examination.has_found_starved_vl = true;
        report(examination, routes.name_of(port), dead_end, " for want of a lane with any weight");
    }
}

} // namespace weft::telemetry
