// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Handlers that report the subnet managers' progress, and the ports from which to query their SAs.
#include "daemon/daemon.hpp"
#include "daemon/status.hpp"
#include "native/node_files.hpp"
#include "network/lockstep.hpp"
#include "topology/islands.hpp"

namespace weft::daemon {
namespace {

/// Calls `visit` with each end port that this process runs and whose link is up. A switch's end
/// port is port 0.
void for_each_end_port(const fabric::Fabric& fabric,
                       const std::function<void(PortId, const management::EndPort&)>& visit) {
    for (uint32_t index = 0; index < fabric.topology().nodes().size(); ++index) {
        if (!fabric.is_here(index)) {
            continue;
        }
        management::Node& node = fabric.node(index);
        for (const unsigned port : native::umad_ports(node)) {
            if (node.has_power() &&
                (port == 0 || node.port(port).state() != link::PortState::down)) {
                visit({index, port}, node.end_port(port));
            }
        }
    }
}

struct Manager {
    PortId end;
    bool is_master = false;
    Lid lid{};
};

std::vector<Manager> find_managers(const fabric::Fabric& fabric) {
    const auto find_own = [&] {
        std::vector<Manager> own;
        for_each_end_port(fabric, [&](PortId end, const management::EndPort& port) {
            if ((port.capabilities & wire::is_sm) != 0) {
                own.push_back({end, port.lid != Lid::none && port.lid == port.sm_lid, port.lid});
            }
        });
        return own;
    };
    std::vector<Manager> all;
    for (const std::vector<Manager>& part : on_each_rank(fabric, find_own)) {
        all.insert(all.end(), part.begin(), part.end());
    }
    return all;
}

void explore_links_that_are_up(const fabric::Fabric& fabric, PortId start,
                               const std::function<void(PortId)>& visit_cabled_port,
                               const std::function<void(PortId)>& visit_member) {
    const auto is_passable = [&](PortId end) {
        visit_cabled_port(end);
        return fabric.state_of(end) != link::PortState::down;
    };
    fabric::explore(fabric.topology(), start, is_passable, visit_member);
}

/// A port of this rank's that can reach another rank's master: a switch's, if there is one.
std::optional<PortId> find_port_under(const fabric::Fabric& fabric, const Manager& master) {
    std::set<PortId> reached;
    explore_links_that_are_up(
        fabric, master.end, [](PortId) {}, [&](PortId end) { reached.insert(end); });
    std::optional<PortId> found;
    for_each_end_port(fabric, [&](PortId end, const management::EndPort& port) {
        const bool is_better = end.port == 0
                                   ? !found || found->port != 0
                                   : !found && fabric.state_of(end) == link::PortState::active;
        if (is_better && port.sm_lid == master.lid && reached.contains(end)) {
            found = end;
        }
    });
    return found;
}

/// For each subnet, a port from which to query the SA: the master SM's own, so that the queries
/// cross no cable, or one of this rank's if another rank runs the master.
std::vector<PortId> find_asking_ports(const fabric::Fabric& fabric,
                                      const std::vector<Manager>& managers) {
    std::vector<PortId> ports;
    for (const Manager& manager : managers) {
        if (!manager.is_master) {
            continue;
        }
        if (fabric.is_here(manager.end.node)) {
            ports.push_back(manager.end);
        } else if (const std::optional<PortId> own = find_port_under(fabric, manager)) {
            ports.push_back(*own);
        }
    }
    return ports;
}

/// A port is unready if it is up but not Active.
bool is_unready(const fabric::Fabric& fabric, PortId end) {
    const link::PortState state = fabric.state_of(end);
    return state != link::PortState::down && state != link::PortState::active;
}

/// Finds an unready port that the lab's SMs can reach. If there is none, it finds port 0 of a
/// switch whose links have changed since an SM swept it.
std::optional<PortId> find_unready(const Daemon& daemon) {
    const fabric::Fabric& fabric = daemon.fabric;
    std::optional<PortId> port;
    std::vector<PortId> switches;
    for (const PortId from : daemon.plan.manager_ports) {
        explore_links_that_are_up(
            fabric, from, [&](PortId end) { port = is_unready(fabric, end) ? end : port; },
            [&](PortId end) {
                if (end.port == 0) {
                    switches.push_back(end);
                }
            });
    }
    if (port) {
        return port;
    }
    const std::vector<bool> unswept = at_each(fabric, switches, &PortId::node, [&](PortId end) {
        const auto* each = fabric.node_as<switching::Switch>(end.node);
        return each != nullptr && each->has_power() && each->awaits_sweep();
    });
    for (size_t index = 0; index < switches.size(); ++index) {
        port = unswept[index] ? switches[index] : port;
    }
    return port;
}

/// The supervisor polls this while an SM works, so the last unready port is checked first.
SubnetState get_subnet_state(Daemon& daemon, const GetSubnetState& request) {
    fabric::Fabric& fabric = daemon.fabric;
    fabric.shards().synchronize();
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
        state.unready = describe_ports(fabric, {*unready}).front();
    } else if (unready) {
        state.unswept = daemon.topology().name_of(unready->node);
    }
    if (state.unready && !request.in_full) {
        return state;
    }
    const std::vector<Manager> managers = find_managers(fabric);
    state.has_manager = !managers.empty();
    state.asking_ports = find_asking_ports(fabric, managers);
    for (const fabric::Topology::Cable& cable : daemon.topology().cables()) {
        for (const PortId end : {cable.a, cable.b}) {
            if (fabric.state_of(end) != link::PortState::active &&
                !fabric.leads_to_unused_vf(cable) && state.inactive_ports++ == 0) {
                state.first_inactive = describe_ports(fabric, {end}).front();
            }
        }
    }
    return state;
}

std::vector<Subnet> get_subnets(Daemon& daemon, const GetSubnets& /*request*/) {
    std::vector<Subnet> all;
    daemon.fabric.shards().synchronize();
    for (const PortId asking : find_asking_ports(daemon.fabric, find_managers(daemon.fabric))) {
        std::vector<PortId>& members = all.emplace_back(asking).members;
        explore_links_that_are_up(
            daemon.fabric, asking, [](PortId) {}, [&](PortId end) { members.push_back(end); });
    }
    return all;
}

Done note_fallback(Daemon& daemon, const NoteFallback& request) {
    daemon.fallbacks.erase(request.manager);
    if (request.warning) {
        daemon.fallbacks[request.manager] = *request.warning;
    }
    return {};
}

GetFallbacks::Reply get_fallbacks(Daemon& daemon, const GetFallbacks& /*request*/) {
    return daemon.fallbacks;
}

} // namespace

void add_subnet_handlers(Daemon& daemon) {
    daemon.add(get_subnet_state);
    daemon.add(get_subnets);
    daemon.add(note_fallback);
    daemon.add(get_fallbacks);
}

} // namespace weft::daemon
