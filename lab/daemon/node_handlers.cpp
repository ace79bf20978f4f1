// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Looking at nodes and ports.
#include "daemon/daemon.hpp"
#include "daemon/status.hpp"
#include "native/node_files.hpp"
#include "network/lockstep.hpp"
#include "telemetry/counter_names.hpp"
#include "telemetry/readers.hpp"
#include "topology/tiers.hpp"

namespace weft::daemon {
namespace {

api::Nodes get_nodes(Daemon& daemon, const api::GetNodes& request) {
    std::vector<uint32_t> indexes;
    if (request.name) {
        for (const std::string& name : *request.name) {
            std::ranges::copy(daemon.topology().find(name), std::back_inserter(indexes));
        }
        return {describe_nodes(daemon.fabric, indexes)};
    }
    const std::optional<uint32_t> next = daemon.end_of_page(request.first.value_or(0));
    for (uint32_t index = request.first.value_or(0);
         index < next.value_or(daemon.topology().nodes().size()); ++index) {
        indexes.push_back(index);
    }
    return {describe_nodes(daemon.fabric, indexes), next};
}

api::QpStatus describe_qp(const hca::QueuePair& qp, management::Node& node) {
    constexpr std::array types{"SMI", "GSI", "RC", "UC", "UD", "XRC_INI", "XRC_TGT", "FRAMES"};
    constexpr std::array states{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
    const weft_qp_attr& set = qp.attributes();
    api::QpStatus status{qp.type() <= WEFT_QP_GSI ? uint32_t{qp.type()} : qp.number(),
                         types.at(qp.type()), states.at(qp.state())};
    if (node.has_port(set.path.port)) {
        status.port = set.path.port;
    }
    const auto& pkeys = node.end_port(status.port.value_or(1)).pkeys;
    status.pkey = raw(pkeys[set.path.pkey_index % pkeys.size()]);
    if (!qp.is_datagram() && qp.state() >= WEFT_QPS_RTR) {
        status.remote_lid = set.path.dlid;
        status.remote_qp = set.remote_qpn;
    }
    return status;
}

api::NodeDetails list_qps(const fabric::Fabric& fabric, uint32_t index) {
    constexpr size_t most_listed = 1000;
    api::NodeDetails details;
    if (auto* adapter = fabric.node_as<hca::Adapter>(index)) {
        for (const hca::Resources* each : adapter->resources()) {
            for (uint32_t number = 0; number < each->qps.bound(); ++number) {
                if (const hca::QueuePair* qp = each->qps.find(number);
                    qp != nullptr && details.queue_pair_count++ < most_listed) {
                    details.queue_pairs.push_back(describe_qp(*qp, *adapter));
                }
            }
        }
    }
    return details;
}

api::NodeDetails get_node(Daemon& daemon, const api::GetNode& request) {
    const uint32_t index = daemon.topology().find(request.name).front();
    api::NodeDetails details =
        at(daemon.fabric, index, [&] { return list_qps(daemon.fabric, index); });
    details.base = describe_nodes(daemon.fabric, {index}).front();
    return details;
}

api::PortDetails get_port(Daemon& daemon, const api::GetPort& request) {
    const PortId end = daemon.topology().find_port(request.name);
    const api::PortStatus status = describe_ports(daemon.fabric, {end}).front();
    return at(daemon.fabric, end.node, [&] {
        link::Port& port = daemon.fabric.port(end);
        api::PortDetails details{status, end.node,
                                 daemon.fabric.node(end.node).end_port(end.port).guids[0]};
        for (unsigned vl = 0; vl < port.settings.operational_vls; ++vl) {
            details.lanes.push_back({vl, port.credits(vl), port.queued(vl)});
        }
        for (const telemetry::PortCounter& each : telemetry::port_counters) {
            details.perfquery[std::string{each.name}] = port.current_counters().*each.counter;
        }
        return details;
    });
}

api::Links get_ports(Daemon& daemon, const api::GetPorts& request) {
    std::vector<PortId> ends;
    for (const std::string& name : request.name) {
        ends.push_back(daemon.topology().find_port(name));
    }
    return {describe_ports(daemon.fabric, ends)};
}

api::Place get_place(Daemon& daemon, const api::GetPlace& request) {
    const fabric::Topology& topology = daemon.topology();
    if (topology.names_a_port(request.name)) {
        const PortId end = topology.find_port(request.name);
        return {{topology.name_of(end.node)}, topology.name_of(end)};
    }
    api::Place place;
    for (const uint32_t index : topology.find(request.name)) {
        const fabric::Topology::Node& node = topology.nodes()[index];
        place.nodes.push_back(topology.name_of(index));
        for (const auto& [end, peer] : topology.links_of(index)) {
            const Guid guid = node.address(end.port).guid;
            if (!node.is_switch() && guid != node.identity.guid &&
                guid == fabric::parse_guid(request.name)) {
                place.port = topology.name_of(end);
            }
        }
    }
    return place;
}

Cabling read_topology(Daemon& daemon, const ReadTopology& /*request*/) {
    return {daemon.topology().nodes(), daemon.topology().cables()};
}

Found find_node(Daemon& daemon, const FindNode& request) {
    const fabric::Topology& topology = daemon.topology();
    const std::vector<uint32_t> found =
        request.must_be_host ? topology.find_host(request.name) : topology.find(request.name);
    return {topology.nodes()[found.front()].name, topology.nodes()[found.front()].is_switch(),
            found};
}

Page<telemetry::Reading> read_ports(Daemon& daemon, const ReadPorts& request) {
    const std::optional<uint32_t> end = daemon.end_of_page(request.first);
    return {telemetry::read_ports(daemon.fabric, request.first, end.value_or(UINT32_MAX)), end};
}

std::vector<unsigned> read_tiers(Daemon& daemon, const ReadTiers& /*request*/) {
    const fabric::Tiers tiers{daemon.topology()};
    std::vector<unsigned> all(daemon.topology().nodes().size());
    std::ranges::generate(all, [&, index = 0U]() mutable { return tiers.of(index++); });
    return all;
}

std::map<std::string, std::string> read_sysfs(Daemon& daemon, const ReadSysfs& request) {
    return native::sysfs_files(daemon.fabric.node(request.node));
}

} // namespace

void add_node_handlers(Daemon& daemon) {
    daemon.publish(get_nodes);
    daemon.publish(get_node);
    daemon.publish(get_ports);
    daemon.publish(get_place, Daemon::own_rank);
    daemon.add(get_port);
    daemon.add(read_topology, Daemon::own_rank);
    daemon.add(find_node, Daemon::own_rank);
    daemon.add(read_ports);
    daemon.add(read_tiers, Daemon::own_rank);
    daemon.add(read_sysfs, Daemon::own_rank);
}

} // namespace weft::daemon
