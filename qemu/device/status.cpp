// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "device/status.hpp"

#include <format>
#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;

const char* name_of(link::PortState state) {
    constexpr std::array names{"", "Down", "Init", "Armed", "Active"};
    return names.at(raw(state));
}

const char* name_of(link::PhysicalState state) {
    constexpr std::array names{"", "Sleep", "Polling", "Disabled", "", "LinkUp"};
    return names.at(raw(state));
}

std::string guid_of(const management::Node& node) {
    return std::format("{:#018x}", raw(node.identity().guid));
}

json describe(const link::Counters& counters) {
    return {{"transmit_bytes", counters.transmit_words * 4},
            {"receive_bytes", counters.receive_words * 4},
            {"transmit_packets", counters.transmit_packets},
            {"receive_packets", counters.receive_packets},
            {"transmit_discards", counters.transmit_discards},
            {"receive_errors", counters.receive_errors},
            {"relay_errors", counters.relay_errors},
            {"link_downs", counters.link_downs}};
}

json describe(fabric::Fabric& fabric, fabric::Topology::End end, fabric::Topology::End peer) {
    constexpr std::array widths{"1x", "4x", "8x", "12x", "2x"};
    constexpr std::array speeds{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR"};
    const link::Port& port = fabric.port(end);
    const bool up = port.state() != link::PortState::down;
    return {{"port", end.port},
            {"state", name_of(port.state())},
            {"physical_state", name_of(port.physical_state())},
            {"lid", raw(fabric.node(end.node).end_port(end.port).lid)},
            {"width", up ? json(widths.at(std::countr_zero(port.active().widths))) : json()},
            {"speed", up ? json(speeds.at(std::countr_zero(port.active().speeds))) : json()},
            {"peer",
             {{"node", fabric.topology().nodes[peer.node].name},
              {"guid", guid_of(fabric.node(peer.node))},
              {"port", peer.port}}},
            {"counters", describe(port.counters)}};
}

} // namespace

json describe(fabric::Fabric& fabric) {
    const fabric::Topology& topology = fabric.topology();
    json nodes = json::array();
    for (size_t index = 0; index < topology.nodes.size(); ++index) {
        const management::Node& node = fabric.node(index);
        nodes.push_back({{"name", topology.nodes[index].name},
                         {"type", node.is_switch() ? "switch" : "hca"},
                         {"guid", guid_of(node)},
                         {"description", node.identity().description},
                         {"ports", json::array()}});
    }
    for (const auto& [a, b] : topology.cables) {
        nodes[a.node]["ports"].push_back(describe(fabric, a, b));
        nodes[b.node]["ports"].push_back(describe(fabric, b, a));
    }
    return {{"nodes", std::move(nodes)}};
}

} // namespace weft::device
