// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/status.hpp"

#include "topology/parse.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;

json describe(const link::Counters& counters) {
    return {{"transmit_bytes", counters.transmit_words * 4},
            {"receive_bytes", counters.receive_words * 4},
            {"transmit_packets", counters.transmit_packets},
            {"receive_packets", counters.receive_packets},
            {"transmit_wait_ns", counters.transmit_wait},
            {"transmit_discards", counters.transmit_discards},
            {"receive_errors", counters.receive_errors},
            {"relay_errors", counters.relay_errors},
            {"constraint_errors",
             counters.transmit_constraint_errors + counters.receive_constraint_errors},
            {"link_downs", counters.link_downs},
            {"symbol_errors", counters.symbol_errors},
            {"link_recoveries", counters.link_recoveries},
            {"link_integrity_errors", counters.link_integrity_errors}};
}

/// Null on InfiniBand.
json describe_ethernet(link::Port& port) {
    if (!port.is_ethernet()) {
        return nullptr;
    }
    const link::Counters& counters = port.current_counters();
    return {{"mac", fabric::to_string(port.mac())},
            {"pauses_sent", counters.pauses_sent},
            {"pauses_received", counters.pauses_received},
            {"paused_ns", counters.paused_time},
            {"ecn_marks", counters.ecn_marks},
            {"buffer_overruns", counters.buffer_overruns}};
}

json describe_pace(const link::Cable& cable, link::Rates rate) {
    return cable.pace == link::Cable::unpaced ? json()
                                              : json(std::min(cable.pace, rate.bits_per_second()));
}

} // namespace

const char* name_of(link::PortState state) {
    constexpr std::array names{"", "Down", "Init", "Armed", "Active"};
    return names.at(raw(state));
}

const char* name_of(wire::NodeType type, bool is_plain_nic) {
    if (is_plain_nic) {
        return "nic";
    }
    constexpr std::array names{"", "hca", "switch", "router"};
    return names.at(raw(type));
}

json describe_port(fabric::Fabric& fabric, fabric::PortId end) {
    const fabric::Topology::Cable& cable = fabric.cable_at(end);
    const fabric::Topology::Node& peer = fabric.topology().nodes()[cable.other(end).node];
    link::Port& port = fabric.port(end);
    const bool up = port.state() != link::PortState::down;
    return {{"port", end.port},
            {"name", fabric.topology().name_of(end)},
            {"state", name_of(port.state())},
            {"physical_state", wire::name_of(port.physical_state())},
            {"lid", raw(fabric.node(end.node).end_port(end.port).lid)},
            {"gid_prefix",
             std::format("{:#018x}", fabric.node(end.node).end_port(end.port).gid_prefix)},
            {"ethernet", describe_ethernet(port)},
            {"width", up ? json(port.active().widest().name) : json()},
            {"speed", up ? json(port.active().fastest().name) : json()},
            {"cable",
             {{"plugged", port.peer() != nullptr},
              {"medium", fabric::to_string(cable.medium)},
              {"length_m", cable.centimetres / 100.0},
              {"mtu", bytes(cable.mtu)},
              {"rate", describe_pace(cable, fabric.topology().rate_of(cable))}}},
            {"peer",
             {{"node", peer.name},
              {"guid", fabric::to_string(peer.identity.guid)},
              {"port", cable.other(end).port},
              {"name", fabric.topology().name_of(cable.other(end))}}},
            {"counters", describe(port.current_counters())}};
}

json describe_node(fabric::Fabric& fabric, uint32_t index) {
    const management::Node& node = fabric.node(index);
    const fabric::Topology::Node& planned = fabric.topology().nodes()[index];
    json ports = json::array();
    for (fabric::PortId end{index, 1}; end.port <= node.port_count(); ++end.port) {
        if (fabric.topology().cable_at(end) != nullptr && !planned.far_rank) {
            ports.push_back(describe_port(fabric, end));
        }
    }
    return {{"name", planned.name},
            {"type", name_of(node.type(), planned.link.is_plain_nic)},
            {"other_rank", planned.far_rank ? json(*planned.far_rank) : json()},
            {"guid", fabric::to_string(node.identity().guid)},
            {"description", node.identity().description},
            {"ports", std::move(ports)}};
}

} // namespace weft::device
