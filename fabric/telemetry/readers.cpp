// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/readers.hpp"

#include "network/lockstep.hpp"

#include <ranges>

namespace weft::telemetry {
namespace {

using fabric::Fabric;
using fabric::Routes;

uint8_t find_unweighted_vls(const management::Node& node, const link::Port& port) {
    const unsigned idle = ((1U << port.settings.operational_vls) - 1) & ~port.arbiter.served();
    unsigned mapped = 0;
    for (unsigned input = 0; idle != 0 && input <= (node.is_switch() ? node.port_count() : 0);
         ++input) {
        for (unsigned sl = 0; sl < fabric::sl_count; ++sl) {
            mapped |= 1U << port.vl_for(input, sl);
        }
    }
    return idle & mapped;
}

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
                        .round_trip = port.round_trip(),
                        .unweighted_vls = find_unweighted_vls(node, port),
                        .guid = behind.guids[0],
                        .lid = behind.lid,
                        .lmc = behind.lmc,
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
    const fabric::Crossing* crossing = fabric.crossing_at(end);
    const link::Port& next = crossing != nullptr ? crossing->stand_in : fabric.port(peer);
    reading.packets_arrived = next.counters.receive_packets;
    reading.words_arrived = next.counters.receive_words;
    return reading;
}

/// The two ends of a cable between shards or ranks are not read at one moment. So what has arrived
/// is what reached the near stand-in, less what is missing between the far one and its port.
void follow_crossings(fabric::Fabric& fabric, std::vector<PortReading>& ports) {
    struct Missing {
        uint64_t packets = 0;
        uint64_t words = 0;
        uint32_t blocks_in_use = 0;
    };
    const std::vector<Missing> all = at_each(
        fabric, ports, [](const PortReading& port) { return port.peer.node; },
        [&](const PortReading& port) {
            Missing missing;
            if (const fabric::Crossing* crossing = fabric.crossing_at(port.peer)) {
                const link::Counters& sent = crossing->stand_in.counters;
                const link::Counters& received = fabric.port(port.peer).counters;
                missing = {sent.transmit_packets - received.receive_packets,
                           sent.transmit_words - received.receive_words};
                for (unsigned vl = 0; vl < link::data_vls; ++vl) {
                    missing.blocks_in_use += crossing->stand_in.blocks_in_use(vl);
                }
            }
            return missing;
        });
    for (size_t index = 0; index < ports.size(); ++index) {
        ports[index].packets_arrived -= all[index].packets;
        ports[index].words_arrived -= all[index].words;
        ports[index].blocks_in_use = std::max(ports[index].blocks_in_use, all[index].blocks_in_use);
    }
}

auto nodes_within(const Fabric& fabric, uint32_t first, uint32_t end) {
    const auto count = static_cast<uint32_t>(fabric.topology().nodes().size());
    return std::views::iota(std::min(first, count), std::min(end, count));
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

} // namespace

Reading read_ports(Fabric& fabric, uint32_t first, uint32_t end) {
    const fabric::Topology& topology = fabric.topology();
    const auto read_node = [&](uint32_t node) {
        std::pair<fabric::NodeInfo, std::vector<PortReading>> own{fabric.info(node), {}};
        for (PortId at{node, 1}; at.port <= topology.nodes()[node].ports; ++at.port) {
            if (const fabric::Topology::Cable* cable = topology.cable_at(at);
                cable != nullptr && !fabric.leads_to_unused_vf(*cable)) {
                own.second.push_back(read_port(fabric, at, cable->other(at)));
            }
        }
        return own;
    };
    Reading reading;
    for (auto& [node, ports] :
         at_each(fabric, nodes_within(fabric, first, end), std::identity{}, read_node)) {
        reading.nodes.push_back(std::move(node));
        reading.ports.insert(reading.ports.end(), ports.begin(), ports.end());
    }
    if (fabric.is_divided()) {
        follow_crossings(fabric, reading.ports);
    }
    return reading;
}

std::vector<Routes::Node> read_routes(Fabric& fabric, uint32_t first, uint32_t end) {
    return at_each(fabric, nodes_within(fabric, first, end), std::identity{},
                   [&](uint32_t node) { return read_routes_of(fabric, node); });
}

Routes read_routes_along(Fabric& fabric, PortId from, PortId to) {
    const auto read = [&](uint32_t node) { return read_routes(fabric, node, node + 1).front(); };
    Routes routes{std::vector<Routes::Node>(fabric.topology().nodes().size())};
    routes.nodes[to.node] = read(to.node);
    routes.nodes[from.node] = read(from.node);
    for (Routes::Path path;;) {
        routes.trace(from, to, routes.port(to).address.lid, path);
        const uint32_t reached =
            path.empty() ? from.node : routes.port(path.back().out).peer.value_or(from).node;
        if (!routes.nodes[reached].ports.empty()) {
            return routes;
        }
        routes.nodes[reached] = read(reached);
    }
}

} // namespace weft::telemetry
