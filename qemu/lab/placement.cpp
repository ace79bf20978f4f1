// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/placement.hpp"

#include "hca/limits.hpp"
#include "wire/refusal.hpp"

#include <set>

namespace weft::lab {
namespace {

using fabric::Topology;

const std::string& host_named(const Topology& topology, const std::string& text) {
    const Topology::Node& node = topology.nodes()[topology.find(text).front()];
    if (!node.is_adapter()) {
        refuse("{} is a {}, and only a host can have a VM", node.name,
               node.is_switch() ? "switch" : "router");
    }
    return node.name;
}

bool fits_a_vm(const Topology& topology, const std::string& host) {
    const std::vector<uint32_t> adapters = topology.find(host);
    return adapters.size() <= hca::limits::in_one_host &&
           std::ranges::all_of(adapters, [&](uint32_t index) {
               return topology.nodes()[index].ports <= hca::limits::ports;
           });
}

/// All the hosts of a small fabric. Else the first two of the largest island, those with names
/// first: the others have not booted, or are parts of switches.
std::set<std::string> usual_guests(const Source& source, const Arguments& hosts) {
    constexpr size_t few = 4;
    const Topology& topology = source.topology;
    std::set<std::string> chosen;
    for (const bool anonymous : {false, true}) {
        for (const Topology::End member : source.islands.front().members) {
            const Topology::Node& node = topology.nodes()[member.node];
            if (chosen.size() < (hosts.size() <= few ? few : 2) && node.is_adapter() &&
                node.anonymous == anonymous && fits_a_vm(topology, node.name)) {
                chosen.insert(node.name);
            }
        }
    }
    return chosen;
}

Topology::End first_cabled_port(const Topology& topology, const std::vector<uint32_t>& adapters) {
    for (const uint32_t adapter : adapters) {
        if (const unsigned port = topology.first_cabled_port(adapter)) {
            return {adapter, port};
        }
    }
    return {adapters.front(), 1};
}

uint64_t guid_of(const Topology& topology, Topology::End port) {
    return raw(topology.nodes()[port.node].address(port.port).guid);
}

/// The first switch of the first guest's island, or of the largest; else one of its HCAs.
Topology::End native_place(const Source& source, const std::vector<Guest>& guests) {
    const fabric::Island* island = &source.islands.front();
    if (!guests.empty()) {
        const Topology::End port = first_cabled_port(source.topology, guests.front().adapters);
        island = &*std::ranges::find_if(source.islands, [=](const fabric::Island& each) {
            return std::ranges::binary_search(each.members, port);
        });
    }
    const auto found = std::ranges::find(island->members, 0, &Topology::End::port);
    return found == island->members.end() ? island->members.front() : *found;
}

} // namespace

std::vector<Guest> place_guests(const Source& source, const Arguments& wanted) {
    const Topology& topology = source.topology;
    if (wanted == Arguments{"none"}) {
        return {};
    }
    const Arguments hosts = topology.hosts();
    std::set<std::string> names =
        wanted.empty() ? usual_guests(source, hosts) : std::set<std::string>{};
    for (const std::string& node : wanted) {
        if (const std::string& host = *names.insert(host_named(topology, node)).first;
            !fits_a_vm(topology, host)) {
            refuse("{} cannot have a VM, which takes up to {} HCAs of up to {} ports", host,
                   hca::limits::in_one_host, hca::limits::ports);
        }
    }
    std::vector<Guest> guests;
    for (unsigned number = 1; const std::string& host : hosts) {
        if (names.contains(host)) {
            const std::vector<uint32_t> adapters = topology.find(host);
            guests.push_back(
                {.name = host,
                 .number = number,
                 .adapters = adapters,
                 .ipoib_guid = guid_of(topology, first_cabled_port(topology, adapters))});
        }
        ++number;
    }
    return guests;
}

size_t find_guest(const Topology& topology, const std::vector<Guest>& guests,
                  const std::string& node) {
    const std::string& host = host_named(topology, node);
    const auto found = std::ranges::find(guests, host, &Guest::name);
    if (found == guests.end()) {
        refuse("{0} has no VM; give it one with \"weft up --vm {0}\"", host);
    }
    return found - guests.begin();
}

ManagerPlan place_manager(const Source& source, const std::vector<Guest>& guests,
                          const std::string& wanted) {
    constexpr size_t most_nodes_for_a_guest =
        64; // beyond this, an emulated OpenSM keeps "up" waiting
    const Topology& topology = source.topology;
    ManagerPlan plan{.kind = wanted == "none" ? ManagerPlan::none : ManagerPlan::native};
    Topology::End place = native_place(source, guests);
    if (wanted.empty() ? !guests.empty() && topology.nodes().size() <= most_nodes_for_a_guest
                       : wanted != "none" && wanted != "native") {
        const Guest& guest = guests[wanted.empty() ? 0 : find_guest(topology, guests, wanted)];
        plan = {.kind = ManagerPlan::in_guest, .guest = guest.name};
        place =
            first_cabled_port(topology, wanted.empty() ? guest.adapters : topology.find(wanted));
    }
    plan.node = place.node;
    plan.port = place.port;
    plan.node_name = topology.name_of(place.node);
    plan.port_guid = guid_of(topology, place);
    for (const Topology::Node& node : topology.nodes()) {
        plan.lmc = std::max<unsigned>(
            plan.lmc, std::ranges::max(node.identity.addresses, {}, &management::Address::lmc).lmc);
    }
    return plan;
}

} // namespace weft::lab
