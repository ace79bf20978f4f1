// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/status.hpp"

#include "base/format.hpp"
#include "network/lockstep.hpp"
#include "telemetry/counter_names.hpp"

namespace weft::daemon {
namespace {

api::Counters describe(const link::Counters& counters) {
    api::Counters all{{"constraint_errors",
                       counters.transmit_constraint_errors + counters.receive_constraint_errors}};
    for (const telemetry::PortCounter& each : telemetry::port_counters) {
        if (!each.key.empty()) {
            const bool is_time = each.unit == telemetry::PortCounter::nanoseconds;
            all[std::string{each.key} + (is_time ? "_ns" : "")] = each.value_in(counters);
        }
    }
    return all;
}

void add_hw_counters(std::optional<api::Counters>& sums, const auto& names, const auto& values) {
    api::Counters& all = sums ? *sums : sums.emplace();
    for (const auto& [name, counter] : names) {
        all[std::string{name}] += values[counter];
    }
}

api::PortStatus describe_port(fabric::Fabric& fabric, fabric::PortId end) {
    const fabric::Topology& topology = fabric.topology();
    const fabric::Topology::Cable& cable = fabric.cable_at(end);
    const fabric::PortId far = cable.other(end);
    const management::EndPort& behind = fabric.node(end.node).end_port(end.port);
    link::Port& port = fabric.port(end);
    const link::Counters& counters = port.current_counters();
    api::PortStatus status{.port = end.port,
                           .name = topology.name_of(end),
                           .state = api::PortState{raw(port.state())},
                           .physical_state = std::string{wire::name_of(port.physical_state())},
                           .lid = raw(behind.lid),
                           .gid_prefix = weft::format("{:#018x}", behind.gid_prefix),
                           .cable = {port.peer() != nullptr, cable.medium,
                                     cable.centimetres / 100.0, bytes(cable.mtu)},
                           .peer = {topology.nodes()[far.node].name,
                                    (fabric.is_here(far.node) ? fabric.node(far.node).identity()
                                                              : topology.nodes()[far.node].identity)
                                        .guid,
                                    far.port, topology.name_of(far)},
                           .counters = describe(counters)};
    if (port.state() != link::PortState::down) {
        status.width = port.active().widest().name;
        status.speed = port.active().fastest().name;
    }
    if (cable.pace != link::Cable::unpaced) {
        status.cable.rate = std::min(cable.pace, topology.rate_of(cable).bits_per_second());
    }
    if (port.is_ethernet()) {
        status.ethernet = {
            fabric::to_string(port.mac()), counters.pauses_sent, counters.pauses_received,
            counters.paused_time,          counters.ecn_marks,   counters.buffer_overruns};
    }
    if (const auto* adapter = fabric.node_as<hca::Adapter>(end.node);
        adapter != nullptr && adapter->egress(end.port) != nullptr) {
        add_hw_counters(status.hw_counters, telemetry::transport_counters,
                        adapter->egress(end.port)->counters);
    }
    return status;
}

api::NodeStatus describe_node(fabric::Fabric& fabric, uint32_t index) {
    api::NodeStatus status{fabric.info(index)};
    const fabric::Topology::Node& planned = fabric.topology().nodes()[index];
    status.base.name = planned.name;
    for (fabric::PortId end{index, 1}; end.port <= planned.ports; ++end.port) {
        if (fabric.topology().cable_at(end) != nullptr) {
            status.ports.push_back(describe_port(fabric, end));
        }
    }
    if (const auto* adapter = fabric.node_as<hca::Adapter>(index)) {
        for (const hca::Resources* each : adapter->resources()) {
            add_hw_counters(status.hw_counters, telemetry::device_counters,
                            each->keys.record.counters);
        }
    }
    return status;
}

} // namespace

std::vector<api::PortStatus> describe_ports(fabric::Fabric& fabric,
                                            const std::vector<fabric::PortId>& ends) {
    return at_each(fabric, ends, &fabric::PortId::node,
                   [&](fabric::PortId end) { return describe_port(fabric, end); });
}

std::vector<api::NodeStatus> describe_nodes(fabric::Fabric& fabric,
                                            const std::vector<uint32_t>& indexes) {
    std::vector<api::NodeStatus> all =
        at_each(fabric, indexes, std::identity{},
                [&](uint32_t index) { return describe_node(fabric, index); });
    for (size_t place = 0; place < all.size(); ++place) {
        all[place].base.other_rank = fabric.topology().nodes()[indexes[place]].far_rank;
    }
    return all;
}

} // namespace weft::daemon
