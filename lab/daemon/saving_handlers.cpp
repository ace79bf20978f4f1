// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The fabric's part in saving a lab as it stands, and in bringing one back.
#include "daemon/daemon.hpp"
#include "network/lockstep.hpp"

#include <ranges>

namespace weft::daemon {
namespace {

struct NodeStanding {
    std::vector<management::Address> addresses;
    bool is_powerless = false;
};

NodeStanding standing_of_node(const Daemon& daemon, uint32_t index) {
    management::Node& node = daemon.fabric.node(index);
    NodeStanding own{daemon.topology().nodes()[index].identity.addresses,
                     !node.has_power() && !daemon.faults.has_cut_power(index)};
    for (unsigned port = 1; management::Address& address : own.addresses) {
        const management::EndPort& end = node.end_port(port++);
        address.lid = end.given_lid.value_or(end.lid);
        address.lmc = end.lmc;
    }
    return own;
}

struct PortStanding {
    bool is_pulled = false;
    bool is_disabled = false;
    std::optional<link::Rates> enabled; ///< if that is less than the port supports
};

PortStanding standing_of_port(const Daemon& daemon, PortId end) {
    const link::Port& port = daemon.fabric.port(end);
    const link::Rates enabled = port.settings.enabled;
    return {port.peer() == nullptr, port.is_disabled(),
            enabled.best() != port.supported().best() ? std::optional{enabled} : std::nullopt};
}

/// A port that ibportstate has slowed is saved as a cable that allows no more.
void note_cables(Daemon& daemon, Standing& standing) {
    const fabric::Topology& topology = daemon.topology();
    const std::vector<PortId> ends = topology.cabled_ports();
    const std::vector<PortStanding> ports = at_each(
        daemon.fabric, ends, &PortId::node, std::bind_front(standing_of_port, std::cref(daemon)));
    for (size_t index = 0; const auto& [is_pulled, is_disabled, enabled] : ports) {
        fabric::Topology::Cable& cable = standing.cabling.cables[index / 2];
        const PortId end = ends[index++];
        if (is_pulled && end == cable.a) {
            standing.state.pulled.push_back(topology.name_of(end));
        }
        if (is_disabled) {
            standing.state.disabled.push_back(topology.name_of(end));
        }
        fabric::Topology::Cable slower = cable;
        slower.rates = cable.rates & enabled.value_or(cable.rates);
        cable = topology.rate_of(slower).any() ? slower : cable;
    }
}

Standing read_standing(Daemon& daemon, const ReadStanding& /*request*/) {
    Standing standing{{daemon.topology().nodes(), daemon.topology().cables()}};
    const auto indexes = std::views::iota(0U, static_cast<uint32_t>(standing.cabling.nodes.size()));
    for (uint32_t index = 0;
         NodeStanding& own : at_each(daemon.fabric, indexes, std::identity{},
                                     std::bind_front(standing_of_node, std::cref(daemon)))) {
        standing.cabling.nodes[index].identity.addresses = std::move(own.addresses);
        if (own.is_powerless) {
            standing.powerless.push_back(index);
        }
        ++index;
    }
    note_cables(daemon, standing);

    const std::vector<unsigned> numbers = daemon.faults.numbers();
    for (size_t index = 0;
         const auto& [state, hits, time_left] : daemon.faults.status_of(numbers)) {
        using enum faults::Injection::State;
        if (const faults::Fault& fault = daemon.faults.find(numbers[index++]).fault;
            state != over) {
            (fault.is_hidden ? standing.state.hidden_faults : standing.state.faults)
                .push_back(rest_of(fault, state == active, time_left, hits));
        }
    }
    for (const auto& [job, words] : daemon.endless_jobs) {
        if (daemon.traffic.count_running(job) != 0) {
            standing.state.traffic.push_back(words);
        }
    }
    return standing;
}

Done restore_links(Daemon& daemon, const RestoreLinks& request) {
    fabric::Fabric& fabric = daemon.fabric;
    const auto for_each_port = [&](const SavedState::List& names, const auto& change) {
        for (const std::string& name : names) {
            if (const PortId end = daemon.topology().find_port(name); fabric.is_here(end.node)) {
                change(fabric.port(end));
            }
        }
    };
    for (const std::string& name : request.state.pulled) {
        fabric.set_plugged(daemon.topology().find_port(name), false);
    }
    for_each_port(request.state.disabled, [](link::Port& port) { port.set_disabled(true); });
    for_each_port(request.state.untrained, [](link::Port& port) { port.retrain(); });
    fabric.shards().synchronize();

    for (const std::string& words : request.state.counters) {
        const std::vector<faults::Fault> setting = read_faults(daemon, {{"counters " + words}});
        if (const PortId end = setting.front().ports.front(); fabric.is_here(end.node)) {
            fabric.port(end).current_counters() = {};
        }
        faults::Faults{fabric}.add(setting);
    }
    return {};
}

} // namespace

void add_saving_handlers(Daemon& daemon) {
    daemon.add(read_standing);
    daemon.add(restore_links);
}

} // namespace weft::daemon
