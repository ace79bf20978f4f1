// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Changing cables and nodes.
#include "daemon/daemon.hpp"
#include "daemon/status.hpp"
#include "topology/additions.hpp"

namespace weft::daemon {
namespace {

/// Looks up the ports and checks that each has a cable, so that a bad name changes nothing.
std::vector<PortId> cabled_ports(const fabric::Fabric& fabric, const api::Texts& names) {
    std::vector<PortId> ends;
    for (const std::string& name : names) {
        ends.push_back(fabric.topology().find_port(name));
        fabric.check_is_here(ends.back().node);
        (void)fabric.cable_at(ends.back());
    }
    return ends;
}

api::Texts joined(api::Texts first, const std::optional<api::Texts>& rest) {
    std::ranges::copy(rest.value_or(api::Texts{}), std::back_inserter(first));
    return first;
}

/// Plugs the cable in, and enables either port if it was disabled, so that the link comes up.
void plug_in(fabric::Fabric& fabric, PortId end, api::Texts& enabled) {
    fabric.set_plugged(end, true);
    for (const PortId each : {end, fabric.cable_at(end).other(end)}) {
        if (fabric.port(each).is_disabled()) {
            fabric.port(each).set_disabled(false);
            enabled.push_back(fabric.topology().name_of(each));
        }
    }
}

api::Links change_cables(fabric::Fabric& fabric, const api::Texts& names,
                         const std::function<void(PortId)>& change) {
    const std::vector<PortId> ends = cabled_ports(fabric, names);
    std::ranges::for_each(ends, change);
    api::Links links;
    for (const PortId end : ends) {
        links.ports.push_back(describe_port(fabric, end));
    }
    return links;
}

api::Links pull_cables(Daemon& daemon, const api::PullCables& request) {
    return change_cables(daemon.fabric, request.ports,
                         [&](PortId end) { daemon.fabric.set_plugged(end, false); });
}

api::Links plug_cables(Daemon& daemon, const api::PlugCables& request) {
    api::Texts enabled;
    api::Links links = change_cables(daemon.fabric, request.ports,
                                     [&](PortId end) { plug_in(daemon.fabric, end, enabled); });
    return {std::move(links.ports), enabled};
}

api::Links set_cables(Daemon& daemon, const api::SetCables& request) {
    daemon.check_is_whole();
    return change_cables(daemon.fabric, request.ports, [&](PortId end) {
        daemon.fabric.change_cable(
            end, fabric::read_cable(request.settings, daemon.fabric.cable_at(end)));
    });
}

api::Links lay_cable(Daemon& daemon, const api::AddCable& request) {
    daemon.check_is_whole();
    daemon.fabric.grow([&](fabric::Topology& topology) {
        fabric::add_cable(topology, joined(request.ports, request.settings));
    });
    return {{describe_port(daemon.fabric, daemon.topology().cables().back().a)}};
}

api::Links remove_cables(Daemon& daemon, const api::RemoveCables& request) {
    daemon.check_is_whole();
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

api::Outcome add_node(Daemon& daemon, const api::AddNode& request) {
    daemon.check_is_whole();
    const api::Texts words = joined({request.name}, request.settings);
    daemon.fabric.grow([&](fabric::Topology& topology) {
        const uint32_t node = request.switch_ ? fabric::add_switch(topology, words)
                                              : fabric::add_host(topology, words);
        for (const std::string& peer : request.cables.value_or(api::Texts{})) {
            fabric::attach(topology, node, topology.find_port(peer));
        }
    });
    return {};
}

Done set_power(Daemon& daemon, const SetPower& request) {
    for (const uint32_t index : request.nodes) {
        daemon.fabric.check_is_here(index);
        if (!request.ignores_faults) {
            daemon.faults.check_may_have_power(index);
        }
    }
    for (const uint32_t index : request.nodes) {
        if (management::Node& node = daemon.fabric.node(index); node.has_power() != request.on) {
            daemon.traffic.stop_using(node);
            node.set_power(request.on);
        }
    }
    return {};
}

Done restore(Daemon& daemon, const Restore& /*request*/) {
    while (!daemon.faults.all().empty()) {
        daemon.faults.clear(daemon.faults.all().begin()->first);
    }
    daemon.traffic.stop({});
    const auto& nodes = daemon.topology().nodes();
    for (uint32_t index = 0; index < nodes.size(); ++index) {
        if (!nodes[index].far_rank) {
            set_power(daemon, {{index}, true});
        }
        if (const auto* adapter = daemon.fabric.node_as<hca::Adapter>(index);
            adapter != nullptr && adapter->sriov) {
            adapter->sriov->forget_settings();
        }
    }
    api::Texts enabled;
    for (const fabric::Topology::Cable& cable : daemon.topology().cables()) {
        if (const PortId end = nodes[cable.a.node].far_rank ? cable.b : cable.a;
            !nodes[end.node].far_rank) {
            plug_in(daemon.fabric, end, enabled);
        }
    }
    return {};
}

Done clear_counters(Daemon& daemon, const ClearCounters& /*request*/) {
    for (const fabric::Topology::Cable& cable : daemon.topology().cables()) {
        daemon.fabric.port(cable.a).current_counters() =
            daemon.fabric.port(cable.b).current_counters() = {};
    }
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
    if (!daemon.is_split) {
        refuse("this lab is not split over ranks");
    }
    daemon.ranks.emplace(daemon.reactor, daemon.take_socket(), daemon.fabric);
    return {};
}

} // namespace

void add_change_handlers(Daemon& daemon) {
    daemon.publish(pull_cables);
    daemon.publish(plug_cables);
    daemon.publish(set_cables);
    daemon.publish(lay_cable);
    daemon.publish(remove_cables);
    daemon.publish(add_node);
    daemon.publish(join_ranks);
    daemon.add(set_power);
    daemon.add(restore);
    daemon.add(clear_counters);
}

} // namespace weft::daemon
