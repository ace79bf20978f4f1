// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each subnet needs one master, and any other manager should stand by at a lower priority.
#include "diagnosis/examination.hpp"

#include <map>

namespace weft::telemetry {
namespace {

PortId end_port_of(const Reading& reading, PortId end) {
    return {end.node, reading.is_on_switch(end) ? 0 : end.port};
}

struct ManagedPart {
    std::vector<const PortReading*> ports; ///< those that are up
    std::vector<SubnetManager> managers;   ///< masters first
};

/// The finding names a manager that is not master, else the port with the SM LID, else the first.
Finding missing_manager(const Reading& now, const ManagedPart& subnet) {
    if (!subnet.managers.empty()) {
        return {"missing-manager", name_of_manager(now, subnet.managers.front().port),
                subnet.managers.front().state == SubnetManager::silent
                    ? "the subnet manager here does not answer, and the subnet has no other master"
                    : "the subnet manager here is not the master, and neither is any other"};
    }
    const auto seat = std::ranges::find_if(subnet.ports, [](const PortReading* port) {
        return port->lid != Lid::none && port->lid == port->manager_lid;
    });
    const bool had_one = seat != subnet.ports.end();
    const PortId place = end_port_of(now, (had_one ? *seat : subnet.ports.front())->end);
    return {"missing-manager", name_of_manager(now, place),
            had_one ? "the subnet manager that ran here has gone, and no other has taken over"
                    : weft::format("no subnet manager is in reach of it, or of the {} ports that "
                                   "are linked with it",
                                   subnet.ports.size() - 1)};
}

void check_rivals(Examination& examination, const ManagedPart& subnet) {
    const SubnetManager& master = subnet.managers.front();
    const std::string name = name_of_manager(examination.now, master.port);
    for (const SubnetManager& other : std::span{subnet.managers}.subspan(1)) {
        std::string message;
        if (other.state == SubnetManager::master) {
            message = weft::format("the subnet managers here and at {} are both masters", name);
        } else if (other.state != SubnetManager::silent && other.priority == master.priority) {
            message = weft::format("a second subnet manager runs here, with the priority {} of the "
                                   "master at {}, so only their GUIDs decide between them",
                                   other.priority, name);
        }
        if (!message.empty()) {
            examination.findings.push_back(
                {"doubled-manager", name_of_manager(examination.now, other.port), message, {name}});
        }
    }
}

/// Reports links that stay up but not Active: a working master leaves no link in Init for long.
void check_activation(Examination& examination, const ManagedPart& subnet) {
    for (const PortReading* port : subnet.ports) {
        const Change& change = examination.change_of(*port);
        if (examination.names_its_link(*port) && port->state != link::PortState::active &&
            change.before.state == port->state && transitions(change) == 0) {
            examination.report(
                "link-inactive", *port,
                weft::format("the link to {} is up, but the manager has not made it Active",
                             examination.now.name_of(port->peer)));
        }
    }
}

} // namespace

std::vector<PortId> manager_ports(const Reading& reading) {
    std::vector<PortId> ports;
    for (const PortReading& port : reading.ports) {
        const PortId end = end_port_of(reading, port.end);
        if (port.has_manager && (ports.empty() || ports.back() != end)) {
            ports.push_back(end);
        }
    }
    return ports;
}

std::string name_of_manager(const Reading& reading, PortId port) {
    return port.port == 0 ? reading.name_of(port.node) : reading.name_of(port);
}

void examine_managers(Examination& examination) {
    if (examination.input.is_saved) {
        return;
    }
    const Reading& now = examination.now;
    std::map<uint32_t, ManagedPart> subnets;
    std::map<PortId, uint32_t> subnet_of_manager;
    for (const PortReading& port : now.ports) {
        if (const uint32_t part = examination.joined[examination.position_of(port)];
            port.is_up() && !port.is_ethernet) {
            subnets[part].ports.push_back(&port);
            if (port.has_manager) {
                subnet_of_manager[end_port_of(now, port.end)] = part;
            }
        }
    }
    for (const SubnetManager& manager : examination.input.managers) {
        if (manager.state == SubnetManager::master && !manager.fallback.empty()) {
            examination.findings.push_back(
                {"routing-fallback", name_of_manager(now, manager.port), manager.fallback});
        }
        if (const auto found = subnet_of_manager.find(manager.port);
            found != subnet_of_manager.end()) {
            subnets[found->second].managers.push_back(manager);
        }
    }
    const auto is_master = [](const SubnetManager& each) {
        return each.state == SubnetManager::master;
    };
    for (auto& [part, subnet] : subnets) {
        std::ranges::stable_partition(subnet.managers, is_master);
        if (std::ranges::none_of(subnet.managers, is_master)) {
            examination.findings.push_back(missing_manager(now, subnet));
        } else {
            check_rivals(examination, subnet);
            check_activation(examination, subnet);
        }
    }
}

} // namespace weft::telemetry
