// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/node.hpp"

#include "management/software.hpp"

namespace weft::management {
namespace {

constexpr uint32_t common_capabilities =
    wire::is_trap_supported | wire::is_sl_mapping_supported | wire::is_system_image_guid_supported |
    wire::is_extended_speeds_supported | wire::is_capability_mask2_supported |
    wire::is_link_round_trip_latency_supported;

constexpr uint32_t adapter_capabilities =
    wire::is_automatic_migration_supported | wire::is_capability_mask_notice_supported |
    wire::is_client_reregistration_supported | wire::is_other_local_changes_notice_supported;

} // namespace

Node::Node(link::Scheduler& scheduler, wire::NodeType type, Identity identity, unsigned ports,
           link::Rates rates)
    : scheduler_(scheduler), type_(type), identity_(std::move(identity)),
      end_ports_(is_switch() ? 1 : ports) {
    std::vector<link::Port::Plan> plans;
    for (unsigned number = first_port_; number <= ports; ++number) {
        plans.push_back({scheduler, *this, number, rates});
    }
    ports_ = std::vector<link::Port>(plans.begin(), plans.end());
    for (unsigned number = 1; number <= end_ports_.size(); ++number) {
        reset_end_port(number);
    }
}

void Node::set_guids(Guid of_node, Guid of_port) {
    identity_.guid = of_node;
    identity_.addresses = {{of_port}};
    reset_end_port(1);
    port(1).retrain();
}

void Node::stick_lid(unsigned number, std::optional<Lid> lid) {
    EndPort& end = end_port(number);
    const Lid given = end.given_lid.value_or(end.lid);
    end.lid = lid.value_or(given);
    end.given_lid = lid ? std::optional{given} : std::nullopt;
    changed(number, Change::lid);
    port(number).retrain();
}

void Node::burn_guids(unsigned number, Guid of_node, Guid of_port) {
    identity_.guid = of_node;
    identity_.addresses[number - 1].guid = end_port(number).guids[0] = of_port;
    changed(number, Change::gids);
    port(number).retrain();
}

void Node::reset_end_port(unsigned number) {
    const Address& address = identity_.addresses[is_switch() ? 0 : number - 1];
    EndPort& end = end_port(number);
    end = {.lid = end.given_lid ? end.lid : address.lid,
           .lmc = address.lmc,
           .given_lid = end.given_lid ? std::optional{address.lid} : std::nullopt,
           .guids = {address.guid},
           .software = end.software};
    end.capabilities = common_capabilities |
                       (is_switch() ? wire::is_switch_pkey_trap_supported : adapter_capabilities) |
                       (end.software != nullptr ? end.software->capabilities() : 0);
    traps_.forget_all();
}

unsigned Node::first_active_port() const {
    for (unsigned number = 1; number <= port_count(); ++number) {
        if (port(number).state() == wire::PortState::active) {
            return number;
        }
    }
    return 0;
}

void Node::state_changed(link::Port& port, link::PortState previous) {
    if (observer != nullptr) {
        observer->port_state_changed(*this, port.number());
    }
    port_changed(port, previous);
}

void Node::sent_traced(link::Port& port, link::Packet& packet) {
    if (observer != nullptr) {
        observer->sent_traced(*this, port.number(), packet);
    }
    packet.is_traced = ++packet.mark.hops != UINT8_MAX; // it may be in a forwarding loop
}

void Node::originate(unsigned port, link::PacketPtr packet) {
    if (end_port(port).owns(packet->lrh.get(wire::Lrh::dlid))) {
        loop_back(port, std::move(packet));
    } else {
        this->port(port).send(std::move(packet));
    }
}

void Node::loop_back(unsigned port, link::PacketPtr packet) {
    looped_.emplace_back(is_switch() ? 0 : port, std::move(packet));
    scheduler_.soon(looper_);
}

void Node::receive_looped() {
    for (auto& [number, packet] : std::exchange(looped_, {})) {
        receive(port(number), packet);
    }
}

void Node::set_description(std::string text) {
    identity_.description = std::move(text);
    for (unsigned number = 1; number <= end_ports_.size(); ++number) {
        traps_.description_changed(number);
    }
}

} // namespace weft::management
