// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/switch.hpp"

#include "management/agents.hpp"

namespace weft::switching {

using namespace wire;

Switch::Switch(link::Scheduler& scheduler, management::Identity identity, unsigned ports,
               link::Rates rates)
    : Node(scheduler, NodeType::switch_node, std::move(identity), ports, rates), multicast_(ports) {
}

void Switch::receive(link::Port& input, link::PacketPtr packet) {
    const Lid destination = packet->lrh.get(Lrh::dlid);
    if (destination == Lid::permissive || linear_.port_for(destination) == 0) {
        manage(input, *packet);
        return;
    }
    const bool relayed = is_multicast(destination) ? replicate(input.number(), std::move(packet))
                                                   : forward(input.number(), std::move(packet));
    if (!relayed) {
        ++input.counters.relay_errors;
    }
}

void Switch::originate(unsigned /*port*/, link::PacketPtr packet) { forward(0, std::move(packet)); }

bool Switch::forward(unsigned input, link::PacketPtr packet) {
    const unsigned output = linear_.port_for(packet->lrh.get(Lrh::dlid));
    if (!has_port(output) || output == input) {
        return false;
    }
    port(output).send(std::move(packet), input);
    return true;
}

/// The original, which holds the input's credit, joins the longest queue. So the slowest member of
/// a group paces the sender, and the copies cannot pile up.
bool Switch::replicate(unsigned input, link::PacketPtr packet) {
    if (packet->lrh.get(Lrh::vl) == management_lane) {
        return false;
    }
    const auto backlog = [&](const link::Port& output) {
        const unsigned lane = output.lane_for(input, packet->lrh.get(Lrh::sl));
        return lane < link::data_lanes ? output.queued(lane) : 0;
    };
    link::Port* slowest = nullptr;
    for (unsigned number = 1; number <= port_count(); ++number) {
        if (number == input || !multicast_.includes(packet->lrh.get(Lrh::dlid), number)) {
            continue;
        }
        link::Port* output = &port(number);
        if (slowest == nullptr || backlog(*output) > backlog(*slowest)) {
            std::swap(output, slowest);
        }
        if (output != nullptr) {
            output->send(scheduler().packets().clone(*packet), input);
        }
    }
    if (slowest != nullptr) {
        slowest->send(std::move(packet), input);
    }
    return true;
}

void Switch::manage(link::Port& input, const link::Packet& packet) {
    const bool taken = packet.bth.get(Bth::destination) <= Qpn::gsi &&
                       management::receive(*this, input.number(), packet);
    if (!taken && packet.lrh.get(Lrh::vl) == management_lane) {
        ++input.counters.vl15_dropped;
    }
}

void Switch::state_changed(link::Port& port, PortState previous) {
    if (previous == PortState::down || port.state() == PortState::down) {
        port_state_changed_ = true;
        traps().link_state_changed();
    }
}

MadStatus Switch::own_attribute(management::Request request) {
    switch (request.mad.get(Mad::sm_attribute)) {
    case SmAttribute::switch_info:
        return switch_info(request);
    case SmAttribute::linear_forwarding_table:
        return linear_.access(request);
    case SmAttribute::multicast_forwarding_table:
        return multicast_.access(request);
    default:
        return MadStatus::unsupported;
    }
}

MadStatus Switch::switch_info(management::Request request) {
    const auto wanted = request.mad.attribute<SwitchInfo>();
    const bool valid =
        !request.is_set() || raw(wanted.get(SwitchInfo::linear_top)) < LinearTable::capacity;
    if (request.is_set() && valid) {
        linear_.top = wanted.get(SwitchInfo::linear_top);
        lifetime_ = wanted.get(SwitchInfo::lifetime);
        port_state_changed_ &= !wanted.get(SwitchInfo::port_state_changed); // writing 1 clears it
    }
    SwitchInfo info;
    info.set(SwitchInfo::linear_capacity, LinearTable::capacity);
    info.set(SwitchInfo::multicast_capacity, MulticastTable::capacity);
    info.set(SwitchInfo::linear_top, linear_.top);
    info.set(SwitchInfo::lifetime, lifetime_);
    info.set(SwitchInfo::port_state_changed, port_state_changed_);
    request.mad.set_attribute(info);
    return valid ? MadStatus::ok : MadStatus::invalid_field;
}

} // namespace weft::switching
