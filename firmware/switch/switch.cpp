// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/switch.hpp"

#include "management/agents.hpp"
#include "switch/marking.hpp"

namespace weft::switching {

using namespace wire;

Switch::Switch(link::Scheduler& scheduler, management::Identity identity, unsigned ports,
               link::Rates rates)
    : Node(scheduler, NodeType::switch_node, std::move(identity), ports, rates), multicast_(ports),
      filters_(ports + 1) {}

void Switch::power_changed(bool on) {
    aggregator_.forget_all();
    if (!keeps_settings_) {
        forget_settings();
    }
    for (unsigned number = 0; number <= port_count(); ++number) {
        port(number).set_powered(on);
    }
}

void Switch::forget_settings() {
    reset_end_port(0);
    is_discovered_ = false;
    linear_ = {};
    multicast_ = MulticastTable{port_count()};
    std::ranges::fill(filters_, PartitionFilter{});
    for (unsigned number = 0; number <= port_count(); ++number) {
        port(number).set_powered(false);
        port(number).reset();
    }
}

void Switch::route_adaptively(uint16_t sls, std::vector<Side> sides) {
    adaptive_ = sls == 0 ? nullptr
                         : std::make_unique<AdaptiveRouter>(*this, linear_, sls, std::move(sides));
}

void Switch::load_routes(const LinearTable& table) {
    linear_ = table;
    if (adaptive_) {
        adaptive_->reachability.table_changed();
    }
}

std::vector<unsigned> Switch::outputs_for(Lid lid, unsigned sl) const {
    std::vector<unsigned> outputs;
    if (adaptive_) {
        std::ranges::copy(adaptive_->choices(lid, sl), std::back_inserter(outputs));
    }
    if (const unsigned usual = linear_.port_for(lid); outputs.empty() && has_port(usual)) {
        outputs.push_back(usual);
    }
    return outputs;
}

[[gnu::flatten]] void Switch::receive(link::Port& input, link::PacketPtr& packet) {
    const Lid destination = packet->lrh.get(Lrh::dlid);
    if (!admits(input, *packet)) {
        return;
    }
    if (destination == Lid::permissive || input.number() == 0 ||
        linear_.port_for(destination) == 0) {
        manage(input, std::move(packet));
    } else if (is_multicast(destination) && packet->lrh.get(Lrh::vl) != management_vl) {
        replicate(input.number(), std::move(packet));
    } else {
        forward(input, std::move(packet));
    }
}

void Switch::prefetch(const link::Packet& packet, unsigned step) const {
    const Lid destination = packet.lrh.get(Lrh::dlid);
    if (step == 0) {
        linear_.prefetch(destination);
    } else if (const unsigned output = linear_.port_for(destination);
               step <= 2 && has_port(output)) {
        port(output).prefetch(step - 1);
    }
}

bool Switch::admits(link::Port& input, const link::Packet& packet) {
    if (!input.settings.checks_inbound || packet.lrh.get(Lrh::vl) == management_vl ||
        filters_[input.number()].lets_in(packet.bth.get(Bth::pkey))) {
        return true;
    }
    ++input.counters.receive_constraint_errors;
    traps().bad_pkey_at_switch(input.number(), packet);
    return false;
}

/// Like any other port, port 0 counts a packet that enters the switch through it as received.
void Switch::originate(unsigned /*port*/, link::PacketPtr packet) {
    port(0).count_received(*packet);
    if (end_port(0).owns(packet->lrh.get(Lrh::dlid))) {
        loop_back(0, std::move(packet));
    } else {
        forward(port(0), std::move(packet));
    }
}

void Switch::forward(link::Port& input, link::PacketPtr&& packet) {
    const unsigned output = linear_.port_for(packet->lrh.get(Lrh::dlid));
    if ((adaptive_ && adaptive_->is_for(*packet)) ||
        (self_.congestion && has_port(output) && !port(output).is_clear())) {
        forward_one_by_one(output, input, std::move(packet));
    } else {
        forward_to(output, input, std::move(packet));
    }
}

/// Splits a train, so that each packet is routed adaptively and considered for FECN separately.
[[gnu::noinline]] void Switch::forward_one_by_one(unsigned usual, link::Port& input,
                                                  link::PacketPtr&& packet) {
    const bool adapts = adaptive_ && adaptive_->is_for(*packet);
    while (packet) {
        link::PacketPtr first = packet->followers != 0 ? scheduler().packets().uncouple(*packet)
                                                       : std::exchange(packet, nullptr);
        const unsigned output = adapts ? adaptive_->choose(input.number(), *first, usual) : usual;
        if (self_.congestion && has_port(output)) {
            mark_if_congested(*self_.congestion, port(output), input.number(), *first,
                              scheduler().now());
        }
        forward_to(output, input, std::move(first));
    }
}

void Switch::forward_to(unsigned output, link::Port& input, link::PacketPtr&& packet) {
    if (has_port(output) && output != input.number()) {
        emit(port(output), input.number(), std::move(packet));
    } else {
        ++input.counters.relay_errors;
        ++(has_port(output) ? input.counters.looping : input.counters.unrouted);
    }
}

void Switch::emit(link::Port& output, unsigned input, link::PacketPtr&& packet) {
    if (!output.settings.checks_outbound || packet->lrh.get(Lrh::vl) == management_vl ||
        filters_[output.number()].lets_out(packet->bth.get(Bth::pkey))) {
        // The switch's own packets are queued, never cut through: the code that sends them cannot
        // handle a response arriving during the call.
        input == 0 ? output.send(std::move(packet)) : output.cut_through(std::move(packet), input);
    } else {
        ++output.counters.transmit_constraint_errors;
        traps().bad_pkey_at_switch(output.number(), *packet);
    }
}

/// The original, which holds the input's credit, joins the longest queue. So the slowest member of
/// a group paces the sender, and the copies cannot pile up.
void Switch::replicate(unsigned input, link::PacketPtr packet) {
    const auto backlog = [&](const link::Port& output) {
        const unsigned vl = output.vl_for(input, packet->lrh.get(Lrh::sl));
        return vl < link::data_vls ? output.queued(vl) : 0;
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
            emit(*output, input, scheduler().packets().clone(*packet));
        }
    }
    if (slowest != nullptr) {
        emit(*slowest, input, std::move(packet));
    }
}

/// Hands a neighbour's reachability SMP to the adaptive router. Such SMPs are never forwarded.
bool Switch::take_news_of_ways(link::Port& input, link::Packet& packet) {
    if (!adaptive_ || packet.lrh.get(Lrh::dlid) != Lid::permissive ||
        !management::is_well_formed(packet)) {
        return false;
    }
    Mad& smp = packet.payload.edit<Mad>();
    if (smp.get(Mad::mad_class) != MadClass::subnet ||
        smp.get(Mad::sm_attribute) != SmAttribute::reachability) {
        return false;
    }
    adaptive_->reachability.hear(input.number(), smp);
    return true;
}

[[gnu::noinline]] void Switch::manage(link::Port& input, link::PacketPtr&& packet) {
    if (packet->lrh.get(Lrh::dlid) != Lid::permissive) {
        port(0).count_sent(*packet);
    }
    if (packet->bth.get(Bth::destination) > Qpn::gsi && packet->lrh.get(Lrh::vl) != management_vl) {
        aggregator_.receive(input.number(), std::move(packet));
        return;
    }
    const bool taken =
        packet->bth.get(Bth::destination) <= Qpn::gsi &&
        (take_news_of_ways(input, *packet) ||
         management::receive(*this, input.number(), packet, management::Unclaimed::refuse));
    if (!taken && packet->lrh.get(Lrh::vl) == management_vl) {
        ++input.counters.vl15_dropped;
    }
    packet.reset(); // with any followers, which have been counted
}

void Switch::port_changed(link::Port& port, PortState previous) {
    if (adaptive_) {
        adaptive_->reachability.port_changed(port);
    }
    if (previous == PortState::down || port.state() == PortState::down) {
        port_state_changed_ = true;
        has_unread_change_ = true;
        owes_trap_ = is_discovered_ && end_port(0).sm_lid == Lid::none;
        traps().link_state_changed();
        if (on_link_change) {
            on_link_change(port);
        }
    }
}

/// OpenSM reads the ports, then clears PortStateChange, and only then sets the SM LID for traps. It
/// would miss a link that comes up in between, so the trap is sent once the SM LID is set.
void Switch::changed(unsigned /*port*/, management::Change what) {
    if (what == management::Change::manager && std::exchange(owes_trap_, false)) {
        traps().link_state_changed();
    }
}

MadStatus Switch::own_attribute(management::Request request) {
    if (adaptive_ && request.is_set()) {
        adaptive_->reachability.table_changed();
    }
    switch (request.mad.get(Mad::sm_attribute)) {
    case SmAttribute::switch_info:
        return switch_info(request);
    case SmAttribute::linear_forwarding_table:
        return linear_.access(request);
    case SmAttribute::multicast_forwarding_table:
        return multicast_.access(request);
    case SmAttribute::pkey_table:
        return has_port(request.modifier() >> 16)
                   ? filters_[request.modifier() >> 16].access(request)
                   : MadStatus::invalid_field;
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
        set_lifetime(wanted.get(SwitchInfo::lifetime));
    }
    // Writing 1 clears it.
    const bool is_acknowledged =
        request.is_set() && valid && wanted.get(SwitchInfo::port_state_changed);
    port_state_changed_ &= !is_acknowledged;
    is_discovered_ = true;
    SwitchInfo info;
    info.set(SwitchInfo::linear_capacity, LinearTable::capacity);
    info.set(SwitchInfo::multicast_capacity, MulticastTable::capacity);
    info.set(SwitchInfo::linear_top, linear_.top);
    info.set(SwitchInfo::lifetime, port(0).lifetimes().in_switch);
    info.set(SwitchInfo::sets_all_sl_to_vl_at_once, true);
    info.set(SwitchInfo::partition_capacity, PartitionFilter::capacity);
    info.set(SwitchInfo::can_check_inbound, true);
    info.set(SwitchInfo::can_check_outbound, true);
    info.set(SwitchInfo::enhanced_port0, identity().enhanced_port0);
    info.set(SwitchInfo::port_state_changed, port_state_changed_);
    request.mad.set_attribute(info);
    // OpenSM reads SwitchInfo, then the ports, and only then clears PortStateChange. It also
    // ignores traps that come often. A change in between must outlast the clearing, or no sweep
    // finds it.
    port_state_changed_ |= std::exchange(has_unread_change_, false);
    // Last, so that what it changes is not in this reply, which OpenSM may write back.
    if (is_acknowledged && on_changes_acknowledged) {
        on_changes_acknowledged();
    }
    return valid ? MadStatus::ok : MadStatus::invalid_field;
}

void Switch::set_lifetime(uint8_t code) {
    for (unsigned number = 0; number <= port_count(); ++number) {
        link::Lifetimes lifetimes = port(number).lifetimes();
        lifetimes.in_switch = code;
        port(number).set_lifetimes(lifetimes);
    }
}

} // namespace weft::switching
