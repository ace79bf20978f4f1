// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Changing cables and nodes.
#include "daemon/daemon.hpp"
#include "daemon/status.hpp"
#include "network/lockstep.hpp"
#include "topology/additions.hpp"
#include "topology/growth.hpp"
#include "topology/parse.hpp"

namespace weft::daemon {
namespace {

/// Looks up the ports and checks that each has a cable, so that a bad name changes nothing.
std::vector<PortId> cabled_ports(const fabric::Fabric& fabric, const api::Texts& names) {
    std::vector<PortId> ends;
    for (const std::string& name : names) {
        ends.push_back(fabric.topology().find_port(name));
        (void)fabric.cable_at(ends.back());
    }
    return ends;
}

api::Texts joined(api::Texts first, const std::optional<api::Texts>& rest) {
    std::ranges::copy(rest.value_or(api::Texts{}), std::back_inserter(first));
    return first;
}

/// Plugs the cables in, and enables any of their ports that is disabled, so that the links come up.
/// Returns the names of those.
api::Texts plug_in(fabric::Fabric& fabric, const std::vector<PortId>& cables) {
    std::vector<PortId> ends;
    for (const PortId end : cables) {
        fabric.set_plugged(end, true);
        ends.insert(ends.end(), {end, fabric.cable_at(end).other(end)});
    }
    api::Texts enabled = at_each(fabric, ends, &PortId::node, [&](PortId end) {
        if (!fabric.port(end).is_disabled()) {
            return std::string{};
        }
        fabric.port(end).set_disabled(false);
        return fabric.topology().name_of(end);
    });
    std::erase(enabled, "");
    return enabled;
}

api::Links describe_links(fabric::Fabric& fabric, const std::vector<PortId>& ends) {
    fabric.shards().synchronize();
    return {describe_ports(fabric, ends)};
}

api::Links change_cables(fabric::Fabric& fabric, const api::Texts& names,
                         const std::function<void(PortId)>& change) {
    const std::vector<PortId> ends = cabled_ports(fabric, names);
    std::ranges::for_each(ends, change);
    return describe_links(fabric, ends);
}

api::Links pull_cables(Daemon& daemon, const api::PullCables& request) {
    return change_cables(daemon.fabric, request.ports,
                         [&](PortId end) { daemon.fabric.set_plugged(end, false); });
}

api::Links plug_cables(Daemon& daemon, const api::PlugCables& request) {
    const std::vector<PortId> ends = cabled_ports(daemon.fabric, request.ports);
    const api::Texts enabled = plug_in(daemon.fabric, ends);
    return {describe_links(daemon.fabric, ends).ports, enabled};
}

api::Links set_cables(Daemon& daemon, const api::SetCables& request) {
    return change_cables(daemon.fabric, request.ports, [&](PortId end) {
        daemon.fabric.change_cable(
            end, fabric::read_cable(request.settings, daemon.fabric.cable_at(end)));
    });
}

api::Links lay_cable(Daemon& daemon, const api::AddCable& request) {
    daemon.fabric.grow([&](fabric::Topology& topology) {
        fabric::add_cable(topology, joined(request.ports, request.settings));
    });
    return describe_links(daemon.fabric, {daemon.topology().cables().back().a});
}

api::Links remove_cables(Daemon& daemon, const api::RemoveCables& request) {
    const std::vector<PortId> ends = cabled_ports(daemon.fabric, request.ports);
    for (const PortId end : ends) {
        daemon.faults.check_unused(daemon.fabric.cable_at(end));
    }
    for (const PortId end : ends) {
        if (daemon.topology().cable_at(end) != nullptr) { // both ends of a cable may be named
            daemon.fabric.remove_cable(end);
        }
    }
    return {};
}

api::Outcome add_copy(Daemon& daemon, const api::AddNode& request) {
    if (!request.like || request.settings || request.cables) {
        refuse(
            "a copy needs the switch that it is like, and takes its settings and cables from that");
    }
    const fabric::Topology& now = daemon.topology();
    const size_t nodes = now.nodes().size();
    const size_t cables = now.cables().size();
    daemon.fabric.grow([&](fabric::Topology& topology) {
        (request.pod ? fabric::add_pod_like : fabric::add_leaf_like)(
            topology, request.name, topology.find(*request.like).front());
    });
    const auto added = std::span{now.nodes()}.subspan(nodes);
    const auto switches = std::ranges::count_if(added, &fabric::Topology::Node::is_switch);
    return {true,
            {weft::format("weft: added switches: {}, HCAs: {}, cables: {}, at {}", switches,
                          std::ssize(added) - switches, now.cables().size() - cables,
                          fabric::to_string(now.cables().size() > cables
                                                ? now.rate_of(now.cables().back())
                                                : added.front().rates))}};
}

api::Outcome add_node(Daemon& daemon, const api::AddNode& request) {
    if (request.like || request.pod) {
        return add_copy(daemon, request);
    }
    const api::Texts words = joined({request.name}, request.settings);
    daemon.fabric.grow([&](fabric::Topology& topology) {
        const link::Rates usual = usual_rates_of(topology);
        const uint32_t node = request.switch_ ? fabric::add_switch(topology, words, usual)
                                              : fabric::add_host(topology, words, usual);
        for (const std::string& peer : request.cables.value_or(api::Texts{})) {
            fabric::attach(topology, node, topology.find_port(peer));
        }
    });
    return {};
}

Done set_power(Daemon& daemon, const SetPower& request) {
    const fabric::Fabric& fabric = daemon.fabric;
    for (const uint32_t index : request.nodes) {
        if (!request.ignores_faults) {
            daemon.faults.check_may_have_power(index);
        }
    }
    if (!request.on) {
        daemon.traffic.stop_using({request.nodes.begin(), request.nodes.end()});
    }
    for (const uint32_t index : request.nodes) {
        if (fabric.is_here(index) && fabric.node(index).has_power() != request.on) {
            fabric.node(index).set_power(request.on);
        }
    }
    fabric.shards().synchronize();
    return {};
}

Done restore(Daemon& daemon, const Restore& /*request*/) {
    daemon.faults.clear(daemon.faults.numbers());
    daemon.traffic.stop({});
    daemon.endless_jobs.clear();
    SetPower power{.on = true, .ignores_faults = true};
    for (uint32_t index = 0; index < daemon.topology().nodes().size(); ++index) {
        power.nodes.push_back(index);
    }
    set_power(daemon, power);
    for (const uint32_t index : power.nodes) {
        if (const auto* adapter = daemon.fabric.node_as<hca::Adapter>(index);
            adapter != nullptr && adapter->sriov) {
            adapter->sriov->forget_settings();
        }
    }
    const std::vector<PortId> ends = daemon.topology().cabled_ports();
    plug_in(daemon.fabric, ends);
    for (const PortId end : ends) {
        if (daemon.fabric.is_here(end.node)) {
            daemon.fabric.port(end).end_stalls();
        }
    }
    daemon.fabric.shards().synchronize();
    return {};
}

api::Outcome clear_counters(Daemon& daemon, const api::ClearCounters& request) {
    if (request.ports) {
        clear_counters_at(daemon, cabled_ports(daemon.fabric, *request.ports));
        return {};
    }
    clear_counters_at(daemon, daemon.topology().cabled_ports());
    for (const uint32_t index : daemon.plan.driven) {
        const auto* adapter = daemon.fabric.node_as<hca::Adapter>(index);
        for (hca::Resources* each :
             adapter != nullptr ? adapter->resources() : std::span<hca::Resources* const>{}) {
            each->keys.record.counters = {};
            for (unsigned port = 1; port <= adapter->port_count(); ++port) {
                each->egress(port).counters = each->egress(port).counted_in_sets = {};
            }
        }
    }
    return {};
}

api::Outcome join_ranks(Daemon& daemon, const api::JoinRanks& /*request*/) {
    if (daemon.plan.ranks == 1 || daemon.ranks) {
        refuse("this lab is not split over ranks, or has joined them already");
    }
    daemon.captures.join(
        daemon.ranks.emplace(daemon.reactor, daemon.take_socket(), daemon.fabric.shards()));
    return {};
}

} // namespace

void clear_counters_at(Daemon& daemon, const std::vector<PortId>& cables) {
    for (const PortId one : cables) {
        for (const PortId end : {one, daemon.topology().peer_of(one).value_or(one)}) {
            if (daemon.fabric.is_here(end.node)) {
                daemon.fabric.port(end).current_counters() = {};
            }
        }
    }
}

void add_change_handlers(Daemon& daemon) {
    daemon.publish(pull_cables);
    daemon.publish(plug_cables);
    daemon.publish(set_cables);
    daemon.publish(lay_cable);
    daemon.publish(remove_cables);
    daemon.publish(add_node);
    daemon.publish(join_ranks, Daemon::own_rank);
    daemon.add(set_power);
    daemon.add(restore);
    daemon.publish(clear_counters);
    daemon.add(clear_counters);
}

} // namespace weft::daemon
