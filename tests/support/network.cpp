// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/network.hpp"

#include "base/format.hpp"
#include "topology/additions.hpp"
#include "topology/split.hpp"

namespace weft::test {

using namespace wire;

namespace {

fabric::Topology divided(fabric::Topology topology, uint32_t shards) {
    if (shards > 1) {
        split(topology, {.shards = shards});
    }
    return topology;
}

} // namespace

Network::Network(fabric::Topology topology, uint32_t shards)
    : fabric(divided(std::move(topology), shards), {.shards = shards, .least_load = 0}) {
    sweep();
    set_lifetimes({});
    fabric.shards().synchronize();
}

void Network::sweep() const {
    fabric.shards().synchronize();
    const auto& nodes = fabric.topology().nodes();
    for (uint32_t at = 0; at < nodes.size(); ++at) {
        if (nodes[at].link.is_ethernet(1)) {
            continue;
        }
        change_port(fabric.node(at), nodes[at].is_switch() ? 0 : 1,
                    [=](PortInfo& info) { info.set(PortInfo::lid, static_cast<Lid>(at + 1)); });
        route_to(at);
        if (nodes[at].is_switch()) {
            set_switch_info(at, fabric.node(at).port(0).lifetimes().in_switch);
        }
    }
    for (const PortState state : {PortState::armed, PortState::active}) {
        for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
            for (link::Port* port : {&fabric.port(cable.a), &fabric.port(cable.b)}) {
                port->enter(port->may_enter(state) ? state : PortState::no_change);
            }
        }
    }
}

void Network::route_to(uint32_t destination) const {
    const fabric::Topology& topology = fabric.topology();
    std::vector<uint32_t> order{destination};
    set_route(destination, static_cast<Lid>(destination + 1), 0);
    for (size_t next = 0; next < order.size(); ++next) {
        for (PortId at{order[next], 1}; at.port <= topology.nodes()[at.node].ports; ++at.port) {
            const fabric::Topology::Cable* cable = topology.cable_at(at);
            if (const PortId far = cable != nullptr ? cable->other(at) : at;
                topology.nodes()[far.node].is_switch() &&
                fabric.port(far).state() != PortState::down &&
                std::ranges::count(order, far.node) == 0) {
                order.push_back(far.node);
                set_route(far.node, static_cast<Lid>(destination + 1), far.port);
            }
        }
    }
}

void Network::set_route(uint32_t at, Lid lid, unsigned port) const {
    Mad block = ask(fabric.node(at),
                    make_smp(Method::get, SmAttribute::linear_forwarding_table, raw(lid) / 64));
    block.set(Mad::method, Method::set);
    block.set_entry<uint8_t>(raw(lid) % 64, port);
    ask(fabric.node(at), block);
}

void Network::route(const std::string& at, const std::string& to, unsigned port) const {
    set_route(index(at), lid(to), port);
}

void Network::set_pkeys(const std::string& port, std::initializer_list<uint16_t> pkeys) const {
    management::Node& owner = fabric.node(end(port).node);
    Mad table = make_smp(Method::set, SmAttribute::pkey_table,
                         owner.is_switch() ? end(port).port << 16 : 0);
    for (size_t at = 0; const uint16_t pkey : pkeys) {
        table.set_entry(at++, pkey);
    }
    if (ask(owner, table).get(Mad::status) != MadStatus::ok) {
        throw std::logic_error(port + " has refused its P_Keys");
    }
}

void Network::set_switch_info(uint32_t at, uint8_t lifetime) const {
    SwitchInfo wanted;
    wanted.set(SwitchInfo::linear_top, static_cast<Lid>(fabric.topology().nodes().size()));
    wanted.set(SwitchInfo::lifetime, lifetime);
    Mad set = make_smp(Method::set, SmAttribute::switch_info);
    set.set_attribute(wanted);
    ask(fabric.node(at), set);
}

void Network::set_lifetimes(link::Lifetimes lifetimes) const {
    for (uint32_t at = 0;
         at < fabric.topology().nodes().size() && fabric.node_as<switching::Switch>(at) != nullptr;
         ++at) {
        set_switch_info(at, lifetimes.in_switch);
        for (unsigned number = 1; number <= fabric.node(at).port_count(); ++number) {
            change_port(fabric.node(at), number, [=](PortInfo& info) {
                info.set(PortInfo::head_of_queue_life, lifetimes.at_head);
                info.set(PortInfo::vl_stall_count, lifetimes.stall_count);
            });
        }
    }
}

uint64_t Network::total(link::Counter counter) const {
    uint64_t sum = 0;
    for (const fabric::Topology::Cable& cable : fabric.topology().cables()) {
        sum += fabric.port(cable.a).current_counters().*counter +
               fabric.port(cable.b).current_counters().*counter;
    }
    return sum;
}

unsigned Network::send(const std::vector<std::pair<std::string, std::string>>& pairs,
                       hosts::Traffic::Request request) {
    for (const auto& [from, to] : pairs) {
        request.pairs.emplace_back(request.hosts.size(), request.hosts.size() + 1);
        request.hosts.insert(request.hosts.end(), {{index(from), 1}, {index(to), 1}});
    }
    return traffic.start(request);
}

void Network::run(link::Time duration, unsigned turns) {
    const link::Time until = now + duration;
    for (std::optional<link::Time> next = now; next && *next <= until && turns-- != 0;) {
        now = std::max(now, *next);
        for (Driver& driver : drivers) {
            driver.function.poll(now);
        }
        next = fabric.shards().run_turn(now);
    }
    fabric.shards().advance_clock(now = until);
}

void route_clockwise(const Network& ring) {
    for (unsigned at = 1; at <= 4; ++at) {
        for (unsigned step = 1; step < 4; ++step) {
            ring.route(weft::format("switch{}", at),
                       weft::format("node{}", ((at + step - 1) % 4) + 1), at == 1 ? 2 : 3);
        }
    }
}

fabric::Topology hca_beside_nic() {
    fabric::Topology topology = fabric::generate("star:1,link=ethernet");
    const std::vector<std::string> host{"nic", "nic=virtio"};
    fabric::attach(topology, fabric::add_host(topology, host), {0, 2});
    return topology;
}

} // namespace weft::test
