// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations that tell how far the subnet managers have got, and where they can be asked.
#include "daemon/operations.hpp"
#include "daemon/status.hpp"
#include "daemon/sysfs.hpp"
#include "topology/islands.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;

/// Calls `visit` with each end port that this process runs and whose link is up. A switch's is port
/// 0.
void for_each_end_port(
    const fabric::Fabric& fabric,
    const std::function<void(fabric::PortId, const management::EndPort&)>& visit) {
    for (uint32_t index = 0; index < fabric.topology().nodes().size(); ++index) {
        management::Node& node = fabric.node(index);
        for (const unsigned port : umad_ports(node)) {
            if (!fabric.topology().nodes()[index].far_rank && node.has_power() &&
                (port == 0 || node.port(port).state() != link::PortState::down)) {
                visit({index, port}, node.end_port(port));
            }
        }
    }
}

/// A port for each subnet, from which to ask its administrator: the master's own, so that the
/// questions cross no cable, or any port if another rank runs the master.
std::vector<fabric::PortId> find_asking_ports(const fabric::Fabric& fabric) {
    std::vector<fabric::PortId> masters;
    std::vector<fabric::PortId> any;
    bool manager_is_here = false;
    for_each_end_port(fabric, [&](fabric::PortId end, const management::EndPort& port) {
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

void explore_links_that_are_up(const fabric::Fabric& fabric, fabric::PortId start,
                               const std::function<void(fabric::PortId)>& visit_cabled_port,
                               const std::function<void(fabric::PortId)>& visit_member) {
    const auto is_passable = [&](fabric::PortId end) {
        visit_cabled_port(end);
        return fabric.port(end).state() != link::PortState::down ||
               fabric.topology().nodes()[end.node].far_rank;
    };
    fabric::explore(fabric.topology(), start, is_passable, visit_member);
}

json describe_inactive(fabric::Fabric& fabric) {
    size_t count = 0;
    json first;
    for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
        for (const fabric::PortId end : {cable.a, cable.b}) {
            if (!fabric.topology().nodes()[end.node].far_rank &&
                fabric.port(end).state() != link::PortState::active && count++ == 0) {
                first = describe_port(fabric, end);
            }
        }
    }
    return {{"count", count}, {"first", std::move(first)}};
}

} // namespace

/// A switch's port 0 is unready until a manager has seen to the changes of its links.
bool Operations::is_unready(PortId end) const {
    if (end.port == 0) {
        const auto* each = fabric_.node_as<switching::Switch>(end.node);
        return each != nullptr && each->has_power() && each->awaits_sweep();
    }
    const link::PortState state = fabric_.port(end).state();
    return state != link::PortState::down && state != link::PortState::active;
}

/// Among what managers at the ports "from" can reach, a link if there is one, and else a switch. It
/// is asked again and again while a manager works, so what was last found is looked at first.
std::optional<Operations::PortId> Operations::find_unready(const Json& request) {
    if (last_unready_ && last_unready_->port != 0 && is_unready(*last_unready_) &&
        !request.value("afresh", false)) {
        return last_unready_;
    }
    std::optional<PortId> port;
    std::optional<PortId> unswept;
    for (const json& from : request.at("from")) {
        explore_links_that_are_up(
            fabric_, {from.at(0), from.at(1)},
            [&](PortId end) { port = is_unready(end) ? end : port; },
            [&](PortId end) { unswept = end.port == 0 && is_unready(end) ? end : unswept; });
    }
    return last_unready_ = port ? port : unswept;
}

json Operations::subnet_state(const Json& request) {
    const std::optional<PortId> unready = find_unready(request);
    if (unready && unready->port != 0) {
        return {{"port", describe_port(fabric_, *unready)}};
    }
    bool has_manager = is_split_;
    for_each_end_port(fabric_, [&](PortId /*end*/, const management::EndPort& port) {
        has_manager |= (port.capabilities & wire::is_sm) != 0;
    });
    json asking_ports = json::array();
    for (const PortId end : find_asking_ports(fabric_)) {
        asking_ports.push_back({end.node, end.port});
    }
    return {{"port", nullptr},
            {"unswept", unready ? json(fabric_.topology().name_of(unready->node)) : json()},
            {"has_manager", has_manager},
            {"asking_ports", std::move(asking_ports)},
            {"quiet_ns", timeline_.since_sweeping().count()},
            {"inactive", describe_inactive(fabric_)}};
}

/// Those that have a master, each with the hosts' ports that are in it.
json Operations::subnets(const Json& /*request*/) {
    json all = json::array();
    for (const PortId asking : find_asking_ports(fabric_)) {
        json members = json::array();
        explore_links_that_are_up(
            fabric_, asking, [](PortId) {},
            [&](PortId end) {
                if (end.port != 0) {
                    members.push_back({end.node, end.port});
                }
            });
        all.push_back(
            {{"asking_port", {asking.node, asking.port}}, {"members", std::move(members)}});
    }
    return {{"subnets", std::move(all)}};
}

} // namespace weft::device
