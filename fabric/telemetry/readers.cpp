// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/readers.hpp"

namespace weft::telemetry {
namespace {

using fabric::Fabric;
using fabric::Routes;

PortReading read_port(fabric::Fabric& fabric, PortId end, PortId peer) {
    management::Node& node = fabric.node(end.node);
    link::Port& port = node.port(end.port);
    const management::EndPort& behind = node.end_port(end.port);
    const auto* filtering = fabric.node_as<switching::Switch>(end.node);
    PortReading reading{.end = end,
                        .peer = peer,
                        .time = fabric.scheduler().now(),
                        .running_time = fabric.scheduler().running_time(),
                        .state = port.state(),
                        .is_ethernet = port.is_ethernet(),
                        .supported = port.supported(),
                        .active = port.active(),
                        .lid = behind.lid,
                        .manager_lid = behind.sm_lid,
                        .has_manager = (behind.capabilities & wire::is_sm) != 0,
                        .pkey_violations = behind.pkey_violations,
                        .checks_pkeys = !node.is_switch() || port.settings.checks_inbound ||
                                        port.settings.checks_outbound,
                        .pkeys = filtering != nullptr ? filtering->filter(end.port).pkeys()
                                                      : behind.pkeys,
                        .counters = port.current_counters()};
    for (unsigned vl = 0; vl < link::data_vls; ++vl) {
        reading.queued += port.queued(vl);
        reading.blocks_in_use += port.blocks_in_use(vl);
        reading.starved_vls |= port.queued(vl) != 0 ? 1U << vl & ~port.arbiter.served() : 0;
    }
    reading.packets_arrived = fabric.port(peer).counters.receive_packets;
    reading.words_arrived = fabric.port(peer).counters.receive_words;
    return reading;
}

link::SlToVl usable_vls(const link::Port& port, unsigned input) {
    const link::SlToVl table = port.sl_to_vl(input);
    uint64_t usable = 0;
    for (unsigned sl = 0; sl < fabric::sl_count; ++sl) {
        const unsigned vl = link::vl_of(table, sl);
        const bool sends =
            vl < port.settings.operational_vls && (port.arbiter.served() >> vl & 1) != 0;
        usable = usable << 4 | (sends ? vl : management_vl);
    }
    return link::SlToVl{usable};
}

std::vector<PKey> partitions_of(const management::EndPort& end) {
    std::vector<PKey> pkeys{end.pkeys.begin(), end.pkeys.end()};
    std::erase_if(pkeys, [](PKey key) { return partition_of(key) == 0; });
    std::ranges::sort(pkeys);
    return pkeys;
}

} // namespace

Reading read_ports(Fabric& fabric, uint32_t first, uint32_t end) {
    const fabric::Topology& topology = fabric.topology();
    Reading reading;
    for (PortId at{first}; at.node < std::min<size_t>(end, topology.nodes().size()); ++at.node) {
        reading.nodes.push_back(fabric.info(at.node));
        for (at.port = 1; at.port <= topology.nodes()[at.node].ports; ++at.port) {
            if (const fabric::Topology::Cable* cable = topology.cable_at(at);
                cable != nullptr && !fabric.leads_to_unused_vf(*cable)) {
                reading.ports.push_back(read_port(fabric, at, cable->other(at)));
            }
        }
    }
    return reading;
}

Routes::Node read_routes_of(Fabric& fabric, uint32_t node) {
    management::Node& live = fabric.node(node);
    Routes::Node result{fabric.topology().name_of(node), live.identity().guid, live.is_switch(),
                        std::vector<Routes::Port>(live.port_count() + 1)};
    result.is_aggregation_node = fabric.topology().nodes()[node].is_aggregation_node();
    for (unsigned number = 1; number <= live.port_count(); ++number) {
        const link::Port& port = live.port(number);
        const management::EndPort& end = live.end_port(number);
        result.ports[live.is_switch() ? 0 : number].address = {end.guids[0], end.lid, end.lmc};
        if (!live.is_switch()) {
            result.ports[number].pkeys = partitions_of(end);
        }
        if (port.state() != link::PortState::active || port.is_ethernet()) {
            continue;
        }
        result.ports[number].peer = fabric.cable_at({node, number}).other({node, number});
        std::vector<link::SlToVl>& vls = result.ports[number].vls;
        for (unsigned input = 0; input <= (live.is_switch() ? live.port_count() : 0); ++input) {
            const bool is_as_before =
                input != 0 && port.sl_to_vl(input) == port.sl_to_vl(input - 1);
            vls.push_back(is_as_before ? vls.back() : usable_vls(port, input));
        }
        if (std::ranges::count(vls, vls.front()) == std::ssize(vls)) {
            vls = std::vector{vls.front()};
        }
    }
    if (const auto* forwarder = fabric.node_as<switching::Switch>(node)) {
        const auto entries = forwarder->linear_table().entries();
        result.table.assign(entries.begin(), entries.end());
    }
    return result;
}

Routes read_routes_along(Fabric& fabric, PortId from, PortId to) {
    Routes routes{std::vector<Routes::Node>(fabric.topology().nodes().size())};
    routes.nodes[to.node] = read_routes_of(fabric, to.node);
    routes.nodes[from.node] = read_routes_of(fabric, from.node);
    for (Routes::Path path;;) {
        routes.trace(from, to, routes.port(to).address.lid, path);
        const uint32_t reached =
            path.empty() ? from.node : routes.port(path.back().out).peer.value_or(from).node;
        if (!routes.nodes[reached].ports.empty()) {
            return routes;
        }
        routes.nodes[reached] = read_routes_of(fabric, reached);
    }
}

} // namespace weft::telemetry
