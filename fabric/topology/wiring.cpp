// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "topology/wiring.hpp"

#include "base/refusal.hpp"

namespace weft::fabric {

Wiring::Wiring(Options& options, unsigned usual_hcas)
    : options_(options), hcas_(options.take_count("hcas", usual_hcas, Topology::most_hcas_of_a_vm)),
      ports_(options.take_count("ports", 1, Topology::most_ports_of_an_hca)),
      rates_(options.take_rates({})), link_(options.take_switch_link({})) {
    options.take_cable({});
}

unsigned Wiring::add_switches(size_t count, unsigned ports) {
    if (switches_.size() + count > Topology::most_nodes) {
        refuse("that takes more than {} switches, which is all the LIDs of a subnet",
               Topology::most_nodes);
    }
    switches_.resize(switches_.size() + count, {ports});
    return switches_.size() - count;
}

void Wiring::skip_to(unsigned number, unsigned port) {
    switches_[number].used = std::max(switches_[number].used, port);
}

Wiring::Place Wiring::next_port(unsigned number) {
    if (switches_[number].used >= Topology::most_ports_of_a_node) {
        refuse("switch{} would need more than {} ports", number + 1,
               Topology::most_ports_of_a_node);
    }
    return {false, number, ++switches_[number].used};
}

Wiring::Place Wiring::host_port(unsigned host, unsigned port) {
    hosts_ = std::max(hosts_, host + 1);
    return {true, host, port};
}

void Wiring::add_cable(Place a, Place b) {
    if (2 * cables_.size() >= Topology::most_ports) {
        refuse("that takes more than {} ports, which is the limit", Topology::most_ports);
    }
    cables_.emplace_back(a, b);
}

void Wiring::join(unsigned one, unsigned other) { add_cable(next_port(one), next_port(other)); }

void Wiring::attach(unsigned host, unsigned port, unsigned to_switch) {
    add_cable(host_port(host, port), next_port(to_switch));
}

void Wiring::attach_all_ports(unsigned host, unsigned to_switch) {
    for (unsigned port = 0; port < ports_of_host(); ++port) {
        attach(host, port, to_switch);
    }
}

void Wiring::join_hosts(unsigned one, unsigned other, unsigned port) {
    add_cable(host_port(one, port), host_port(other, port));
}

Topology Wiring::finish() const {
    options_.finish();
    Topology topology;
    for (unsigned number = 1; const Switch& each : switches_) {
        topology.add_switch(weft::format("switch{}", number++), std::max(each.ports, each.used),
                            rates_, link_);
    }
    for (unsigned number = 1; number <= hosts_; ++number) {
        topology.add_host(weft::format("node{}", number), hcas_, ports_, rates_, link_);
    }
    const auto end_of = [this](Place place) -> PortId {
        if (!place.on_host) {
            return {place.number, place.port};
        }
        return {static_cast<uint32_t>(switches_.size() + (place.number * hcas_) +
                                      (place.port / ports_)),
                (place.port % ports_) + 1};
    };
    for (const auto& [a, b] : cables_) {
        topology.add_cable(end_of(a), end_of(b),
                           options_.take_cable(topology.usual_cable(end_of(a), end_of(b))));
    }
    return topology;
}

} // namespace weft::fabric
