// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "fabric/routes/routes.hpp"

#include "switch/switch.hpp"

#include <format>

namespace weft::fabric {

Routes::Node Routes::look_at(Fabric& fabric, uint32_t node) {
    management::Node& live = fabric.node(node);
    Node result{fabric.topology().name_of(node), live.identity().guid, live.is_switch(),
                std::vector<Port>(live.port_count() + 1)};
    for (unsigned number = 1; number <= live.port_count(); ++number) {
        const link::Port& port = live.port(number);
        const management::EndPort& end = live.end_port(number);
        result.ports[live.is_switch() ? 0 : number].address = {end.guids[0], end.lid, end.lmc};
        if (port.state() != link::PortState::active || port.is_ethernet()) {
            continue;
        }
        result.ports[number].peer = fabric.cable_at({node, number}).other({node, number});
        std::vector<link::SlToVl>& lanes = result.ports[number].lanes;
        for (unsigned input = 0; input <= (live.is_switch() ? live.port_count() : 0); ++input) {
            lanes.push_back(port.sl_to_vl(input));
        }
        if (std::ranges::count(lanes, lanes.front()) == std::ssize(lanes)) {
            lanes = std::vector{lanes.front()};
        }
    }
    if (const auto* forwarder = fabric.node_as<switching::Switch>(node)) {
        const auto entries = forwarder->linear_table().entries();
        result.table.assign(entries.begin(), entries.end());
    }
    return result;
}

Routes Routes::along(Fabric& fabric, End from, End to) {
    Routes routes{std::vector<Node>(fabric.topology().nodes().size())};
    routes.nodes[to.node] = look_at(fabric, to.node);
    routes.nodes[from.node] = look_at(fabric, from.node);
    for (Path path;;) {
        routes.trace(from, to, routes.port(to).address.lid, path);
        const uint32_t reached =
            path.empty() ? from.node : routes.port(path.back().out).peer.value_or(from).node;
        if (!routes.nodes[reached].ports.empty()) {
            return routes;
        }
        routes.nodes[reached] = look_at(fabric, reached);
    }
}

std::vector<Routes::End> Routes::host_ports() const {
    std::vector<End> ends;
    for (End end; end.node < nodes.size(); ++end.node) {
        for (end.port = 1; !nodes[end.node].is_switch && end.port < nodes[end.node].ports.size();
             ++end.port) {
            if (port(end).address.lid != Lid::none) {
                ends.push_back(end);
            }
        }
    }
    return ends;
}

bool Routes::trace(End from, End to, Lid lid, Path& path) const {
    constexpr size_t longest =
        128; // twice as far as a subnet manager can reach: it is going in circles
    path.clear();
    for (Hop hop{from, 0}; path.size() < longest && port(hop.out).peer;) {
        path.push_back(hop);
        const End next = port(hop.out).peer.value_or(End{});
        const Node& node = nodes[next.node];
        if (!node.is_switch) {
            return next == to;
        }
        const unsigned output = raw(lid) < node.table.size() ? node.table[raw(lid)] : 0;
        if (output >= node.ports.size() || output == next.port) {
            return false;
        }
        hop = {{next.node, output}, next.port};
    }
    return false;
}

unsigned Routes::lane_at(Hop hop, unsigned level) const {
    const std::vector<link::SlToVl>& lanes = port(hop.out).lanes;
    return link::lane_of(lanes[hop.input < lanes.size() ? hop.input : 0], level);
}

std::string Routes::name_of(End end) const {
    return std::format("{}:{}", nodes[end.node].name, end.port);
}

} // namespace weft::fabric
