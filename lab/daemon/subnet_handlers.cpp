// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Handlers that report the subnet managers' progress, and the ports from which to query their SAs.
#include "daemon/daemon.hpp"
#include "daemon/status.hpp"
#include "native/node_files.hpp"
#include "topology/islands.hpp"

namespace weft::daemon {
namespace {

/// Calls `visit` with each end port that this process runs and whose link is up. A switch's end
/// port is port 0.
void for_each_end_port(const fabric::Fabric& fabric,
                       const std::function<void(PortId, const management::EndPort&)>& visit) {
    for (uint32_t index = 0; index < fabric.topology().nodes().size(); ++index) {
        management::Node& node = fabric.node(index);
        for (const unsigned port : native::umad_ports(node)) {
            if (!fabric.topology().nodes()[index].far_rank && node.has_power() &&
                (port == 0 || node.port(port).state() != link::PortState::down)) {
                visit({index, port}, node.end_port(port));
            }
        }
    }
}

/// For each subnet, a port from which to query the SA: the master SM's own, so that the queries
/// cross no cable, or any port if another rank runs the master.
std::vector<PortId> find_asking_ports(const fabric::Fabric& fabric) {
    std::vector<PortId> masters;
    std::vector<PortId> any;
    bool manager_is_here = false;
    for_each_end_port(fabric, [&](PortId end, const management::EndPort& port) {
        const bool is_managers = port.lid != Lid::none && port.lid == port.sm_lid;
        manager_is_here |= is_managers;
        if (is_managers && (port.capabilities & wire::is_sm) != 0) {
            masters.push_back(end);
        }
        if (port.sm_lid != Lid::none && any.empty()) {
            any.push_back(end);
        }
    });
    return !manager_is_here && fabric.topology().is_split() ? any : masters;
}

void explore_links_that_are_up(const fabric::Fabric& fabric, PortId start,
                               const std::function<void(PortId)>& visit_cabled_port,
                               const std::function<void(PortId)>& visit_member) {
    const auto is_passable = [&](PortId end) {
        visit_cabled_port(end);
        return fabric.port(end).state() != link::PortState::down ||
               fabric.topology().nodes()[end.node].far_rank;
    };
    fabric::explore(fabric.topology(), start, is_passable, visit_member);
}

/// A port is unready if up but not Active; a switch's port 0, until an SM sweeps its link changes.
bool is_unready(const fabric::Fabric& fabric, PortId end) {
    if (end.port == 0) {
        const auto* each = fabric.node_as<switching::Switch>(end.node);
        return each != nullptr && each->has_power() && each->awaits_sweep();
    }
    const link::PortState state = fabric.port(end).state();
    return state != link::PortState::down && state != link::PortState::active;
}

/// Finds an unready port that the lab's SMs can reach: a link if there is one, and else a switch.
std::optional<PortId> find_unready(const Daemon& daemon) {
    std::optional<PortId> port;
    std::optional<PortId> unswept;
    for (const PortId from : daemon.plan.manager_ports) {
        explore_links_that_are_up(
            daemon.fabric, from,
            [&](PortId end) { port = is_unready(daemon.fabric, end) ? end : port; },
            [&](PortId end) {
                unswept = end.port == 0 && is_unready(daemon.fabric, end) ? end : unswept;
            });
    }
    return port ? port : unswept;
}

/// The supervisor polls this while an SM works, so the last unready port is checked first.
SubnetState get_subnet_state(Daemon& daemon, const GetSubnetState& request) {
    fabric::Fabric& fabric = daemon.fabric;
    std::optional<PortId>& unready = daemon.last_unready;
    if (request.in_full || !unready || unready->port == 0 || !is_unready(fabric, *unready) ||
        daemon.topology().cable_at(*unready) == nullptr) {
        unready = find_unready(daemon);
    }
    SubnetState state;
    if (daemon.timeline) {
        state.sweep_steps = daemon.timeline->sweep_steps();
        state.quiet = daemon.timeline->since_sweeping();
    }
    if (unready && unready->port != 0) {
        state.unready = describe_port(fabric, *unready);
    } else if (unready) {
        state.unswept = daemon.topology().name_of(unready->node);
    }
    if (state.unready && !request.in_full) {
        return state;
    }
    state.has_manager = daemon.is_split;
    for_each_end_port(fabric, [&](PortId /*end*/, const management::EndPort& port) {
        state.has_manager |= (port.capabilities & wire::is_sm) != 0;
    });
    state.asking_ports = find_asking_ports(fabric);
    for (const fabric::Topology::Cable& cable : daemon.topology().cables()) {
        for (const PortId end : {cable.a, cable.b}) {
            if (!daemon.topology().nodes()[end.node].far_rank &&
                fabric.port(end).state() != link::PortState::active &&
                !fabric.leads_to_unused_vf(cable) && state.inactive_ports++ == 0) {
                state.first_inactive = describe_port(fabric, end);
            }
        }
    }
    return state;
}

std::vector<Subnet> get_subnets(Daemon& daemon, const GetSubnets& /*request*/) {
    std::vector<Subnet> all;
    for (const PortId asking : find_asking_ports(daemon.fabric)) {
        std::vector<PortId>& members = all.emplace_back(asking).members;
        explore_links_that_are_up(
            daemon.fabric, asking, [](PortId) {},
            [&](PortId end) {
                if (end.port != 0) {
                    members.push_back(end);
                }
            });
    }
    return all;
}

} // namespace

void add_subnet_handlers(Daemon& daemon) {
    daemon.add(get_subnet_state);
    daemon.add(get_subnets);
}

} // namespace weft::daemon
