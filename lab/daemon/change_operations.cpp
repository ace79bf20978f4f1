// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations that change cables and nodes.
#include "daemon/operations.hpp"
#include "daemon/status.hpp"
#include "topology/additions.hpp"
#include "topology/tiers.hpp"

#include <nlohmann/json.hpp>

namespace weft::device {
namespace {

using nlohmann::json;

/// All are checked before any is changed.
std::vector<fabric::PortId> cabled_ports(const fabric::Fabric& fabric, const json& request) {
    std::vector<fabric::PortId> ends;
    for (const std::string name : request.at("ports")) {
        ends.push_back(fabric.topology().find_port(name));
        fabric.check_is_here(ends.back().node);
        (void)fabric.cable_at(ends.back());
    }
    return ends;
}

json describe_ports(fabric::Fabric& fabric, const std::vector<fabric::PortId>& ends) {
    json ports = json::array();
    for (const fabric::PortId end : ends) {
        ports.push_back(describe_port(fabric, end));
    }
    return {{"ports", std::move(ports)}};
}

} // namespace

/// A link is to come up whatever took it down, so a port that was disabled is enabled.
json Operations::plug_link(const Json& request) {
    const std::vector<PortId> ends = cabled_ports(fabric_, request);
    const bool plugged = request.at("plugged");
    json enabled = json::array();
    for (const PortId end : ends) {
        fabric_.set_plugged(end, plugged);
        for (const PortId each : {end, fabric_.cable_at(end).other(end)}) {
            if (plugged && fabric_.port(each).is_disabled()) {
                fabric_.port(each).set_disabled(false);
                enabled.push_back(fabric_.topology().name_of(each));
            }
        }
    }
    json answer = describe_ports(fabric_, ends);
    answer["enabled"] = std::move(enabled);
    return answer;
}

json Operations::set_link(const Json& request) {
    const std::vector<PortId> ends = cabled_ports(fabric_, request);
    for (const PortId end : ends) {
        fabric_.change_cable(
            end, fabric::read_cable(request.at("options").get<std::vector<std::string>>(),
                                    fabric_.cable_at(end)));
    }
    return describe_ports(fabric_, ends);
}

json Operations::add_link(const Json& request) {
    fabric_.grow([&](fabric::Topology& topology) {
        fabric::add_cable(topology, request.at("words").get<std::vector<std::string>>());
    });
    return describe_ports(fabric_, {fabric_.topology().cables().back().a});
}

json Operations::remove_link(const Json& request) {
    const std::vector<PortId> ends = cabled_ports(fabric_, request);
    for (const PortId end : ends) {
        faults_.check_unused(fabric_.cable_at(end));
    }
    for (const PortId end : ends) {
        if (fabric_.topology().cable_at(end) != nullptr) { // both of its ends may be named
            fabric_.remove_cable(end);
        }
    }
    return {{"ports", json::array()}};
}

json Operations::power_node(const Json& request) {
    for (const uint32_t index : request.at("indexes")) {
        fabric_.check_is_here(index);
        faults_.check_may_have_power(index);
    }
    for (const uint32_t index : request.at("indexes")) {
        management::Node& node = fabric_.node(index);
        if (const bool on = request.at("on"); on != node.has_power()) {
            traffic_.stop_using(node);
            node.set_power(on);
        }
    }
    return json::object();
}

json Operations::add_node(const Json& request) {
    const std::vector<std::string> words = request.at("words");
    fabric_.grow([&](fabric::Topology& topology) {
        const uint32_t node = request.at("is_switch") ? fabric::add_switch(topology, words)
                                                      : fabric::add_host(topology, words);
        for (const std::string peer : request.at("cables")) {
            fabric::attach(topology, node, topology.find_port(peer));
        }
    });
    return json::object();
}

json Operations::route_adaptively(const Json& request) {
    if (request.contains("levels")) {
        fabric_.route_adaptively(
            fabric::parse_adaptive_sls(request["levels"].get<std::string>(), fabric_.topology()));
    }
    json sls = json::array();
    for (unsigned sl = 0; sl < 16; ++sl) {
        if ((fabric_.adaptive_sls() >> sl & 1) != 0) {
            sls.push_back(sl);
        }
    }
    return {{"service_levels", std::move(sls)}};
}

} // namespace weft::device
