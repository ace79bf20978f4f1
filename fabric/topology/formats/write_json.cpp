// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Writes one node or cable at a time: a whole JSON tree would be ten times the fabric's size.
#include "topology/formats/write.hpp"
#include "topology/parse.hpp"

#include <nlohmann/json.hpp>
#include <ostream>

namespace weft::fabric {
namespace {

using nlohmann::ordered_json;

ordered_json lid_or_null(Lid lid) {
    return lid == Lid::none ? ordered_json() : ordered_json(raw(lid));
}

ordered_json describe_node(const Topology::Node& node) {
    const management::Identity& identity = node.identity;
    ordered_json result{{"name", node.name},
                        {"guid", to_string(identity.guid)},
                        {"system_guid", to_string(identity.system_guid)},
                        {"description", identity.description},
                        {"vendor_id", identity.vendor_id},
                        {"device_id", identity.device_id},
                        {"ports", node.ports}};
    if (node.is_switch()) {
        result["lid"] = lid_or_null(node.address(0).lid);
        if (node.link.is_ethernet(1)) {
            result.update({{"pfc", node.link.pfc}, {"ecn", node.link.ecn}});
        }
        return result;
    }
    if (node.link.is_plain_nic) {
        result["nic"] = "virtio";
    }
    for (unsigned port = 1; const management::Address& address : identity.addresses) {
        result["addresses"].push_back({{"port", port++},
                                       {"guid", to_string(address.guid)},
                                       {"lid", lid_or_null(address.lid)},
                                       {"lmc", address.lmc}});
    }
    return result;
}

ordered_json describe_cable(const Topology& topology, const Topology::Cable& cable) {
    const auto end = [&](PortId at) -> ordered_json {
        const Topology::Node& node = topology.nodes()[at.node];
        return {{"node", node.name}, {"guid", to_string(node.identity.guid)}, {"port", at.port}};
    };
    const link::Rates rate = topology.rate_of(cable);
    return {{"a", end(cable.a)},
            {"b", end(cable.b)},
            {"link_layer", topology.is_ethernet(cable.a) ? "Ethernet" : "InfiniBand"},
            {"width", rate.widest().name},
            {"speed", rate.fastest().name},
            {"bits_per_second", rate.bits_per_second()},
            {"mtu", bytes(cable.mtu)},
            {"medium", to_string(cable.medium)},
            {"length_m", cable.centimetres / 100.0}};
}

} // namespace

void write_json(std::ostream& out, const Topology& topology) {
    const char* separator = "";
    const auto open = [&](const char* before, const char* name) {
        out << before << '"' << name << "\": [";
        separator = "\n";
    };
    const auto add = [&](const ordered_json& item) {
        out << std::exchange(separator, ",\n") << "  "
            << item.dump(-1, ' ', false, ordered_json::error_handler_t::replace);
    };
    using Node = Topology::Node;
    for (const char* before = "{";
         const auto& [is_listed, name] : {std::pair{&Node::is_switch, "switches"},
                                          {&Node::is_of_host, "hosts"},
                                          {&Node::is_router, "routers"},
                                          {&Node::is_aggregation_node, "aggregation_nodes"}}) {
        open(std::exchange(before, "\n], "), name);
        for (const Node& node : topology.nodes()) {
            if ((node.*is_listed)()) {
                add(describe_node(node));
            }
        }
    }
    open("\n], ", "cables");
    for (const Topology::Cable& cable : topology.cables()) {
        add(describe_cable(topology, cable));
    }
    out << "\n]}\n";
}

} // namespace weft::fabric
