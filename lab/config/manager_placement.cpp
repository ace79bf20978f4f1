// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "config/manager_placement.hpp"

#include "base/format.hpp"
#include "base/refusal.hpp"
#include "config/placement.hpp"

#include <algorithm>

namespace weft::lab {
namespace {

using fabric::Topology;

size_t island_of(const Source& source, fabric::PortId member) {
    return std::ranges::find_if(source.islands,
                                [=](const fabric::Island& each) {
                                    return std::ranges::binary_search(each.members, member);
                                }) -
           source.islands.begin();
}

void seat(ManagerPlan& manager, const Source& source, fabric::PortId place) {
    const Topology& topology = source.topology;
    const auto guid_at = [&](fabric::PortId end) {
        return raw(topology.nodes()[end.node].address(end.port).guid);
    };
    manager.node = place.node;
    manager.port = place.port;
    manager.node_name = topology.name_of(place.node);
    manager.port_guid = guid_at(place);
    const auto subnet =
        std::ranges::find(source.subnets, island_of(source, place), &fabric::Subnet::island);
    if (subnet != source.subnets.end()) {
        manager.prefix = subnet->prefix;
        for (const auto& [prefix, exit] : subnet->exits) {
            manager.prefix_routes += weft::format("{:#018x} {:#018x}\n", prefix, guid_at(exit));
        }
    }
}

bool is_vf(const Topology& topology, uint32_t node) {
    return topology.nodes()[node].physical_function.has_value();
}

/// For a native host, OpenSM runs beside it, as if on its port.
void seat_at_host(ManagerPlan& manager, const Source& source, const fabric::Host& host,
                  const std::vector<uint32_t>& adapters) {
    const auto port = first_port(source.topology, adapters, false);
    if (!port) {
        refuse("{} has no InfiniBand port, so OpenSM cannot run there", host.name);
    }
    if (is_vf(source.topology, port->node)) {
        refuse("{} is a virtual function, and has no QP0 for OpenSM", host.name);
    }
    manager.kind = host.is_native() ? ManagerPlan::native : ManagerPlan::in_guest;
    manager.guest = host.is_native() ? "" : host.name;
    seat(manager, source, *port);
}

/// By default the main OpenSM runs in the first guest that is on InfiniBand. A native one attaches
/// to that guest's island, or else to the largest InfiniBand island.
void place_main(Plan& plan, const Source& source, const std::string& wanted) {
    constexpr size_t most_nodes_for_a_guest = 64; // above this, OpenSM in a VM slows "weft up"
    const Topology& topology = source.topology;
    const bool has_guests = !plan.guests.empty();
    const auto first = std::ranges::find_if(plan.hosts, [=](const fabric::Host& each) {
        return each.ipoib_guid != 0 && !(has_guests && each.is_native());
    });
    const auto largest = std::ranges::find_if_not(
        source.islands, std::bind_front(fabric::is_ethernet, std::cref(topology)));

    const bool is_named = !wanted.empty() && wanted != "none" && wanted != "native";
    ManagerPlan& manager = plan.manager;
    if (is_named || (wanted.empty() && first != plan.hosts.end() && has_guests &&
                     !is_vf(topology, first->adapters.front()) &&
                     topology.nodes().size() <= most_nodes_for_a_guest)) {
        const fabric::Host& guest = is_named ? find_host(topology, plan.hosts, wanted) : *first;
        seat_at_host(manager, source, guest, is_named ? topology.find(wanted) : guest.adapters);
    } else if (largest == source.islands.end()) {
        seat(manager, source, source.islands.front().seat());
    } else {
        manager.kind = wanted == "none" ? ManagerPlan::none : ManagerPlan::native;
        const auto port =
            first != plan.hosts.end() ? first_port(topology, first->adapters, false) : std::nullopt;
        const size_t island = port ? island_of(source, *port) : source.islands.size();
        seat(manager, source,
             (island < source.islands.size() ? source.islands[island] : *largest).seat());
    }
}

} // namespace

void place_managers(Plan& plan, const Source& source, const LabOptions& options) {
    ManagerPlan usual;
    for (const Topology::Node& node : source.topology.nodes()) {
        usual.lmc = std::max<unsigned>(
            usual.lmc,
            std::ranges::max(node.identity.addresses, {}, &management::Address::lmc).lmc);
    }
    usual.has_full_mtu = std::ranges::all_of(
        source.topology.cables(), [](const auto& cable) { return cable.mtu == Mtu::b4096; });
    if (!options.sm_config.text().empty()) {
        usual.config = std::filesystem::absolute(options.sm_config.text());
    }
    if (!options.opensm.text().empty()) {
        usual.program = std::filesystem::absolute(options.opensm.text());
    }
    plan.manager = usual;
    // weft can start nothing in a VM of the user's own.
    const std::string wanted = options.sm.text();
    place_main(plan, source,
               plan.purpose == Purpose::serving && wanted != "none" ? "native" : wanted);
    plan.is_managed = plan.manager.kind != ManagerPlan::none;
    plan.manager_ports = {{plan.manager.node, plan.manager.port}};
    for (unsigned number = 0; const fabric::Subnet& subnet : source.subnets) {
        ++number;
        if (plan.is_managed && subnet.prefix != plan.manager.prefix) {
            ManagerPlan& other = plan.other_managers.emplace_back(usual);
            other.kind = ManagerPlan::native;
            other.suffix = weft::format("-{}", number);
            seat(other, source, source.islands[subnet.island].seat());
            plan.manager_ports.push_back({other.node, other.port});
        }
    }
}

} // namespace weft::lab
