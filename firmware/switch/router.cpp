// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/router.hpp"

namespace weft::switching {

using namespace wire;

Router::Router(link::Scheduler& scheduler, management::Identity identity, unsigned ports,
               link::Rates rates)
    : Node(scheduler, NodeType::router, std::move(identity), ports, rates) {
    for (unsigned number = 1; number <= ports; ++number) {
        paths_.emplace_back(*this, number, std::bind_front(&Router::emit, this, number));
    }
}

void Router::power_changed(bool on) {
    for (unsigned number = 1; number <= port_count(); ++number) {
        port(number).set_powered(false);
        reset_end_port(number);
        port(number).reset();
        port(number).set_powered(on);
    }
}

void Router::port_changed(link::Port& port, PortState /*previous*/) {
    paths_[port.number() - 1].forget_all();
}

void Router::changed(unsigned port, management::Change /*what*/) { paths_[port - 1].forget_all(); }

void Router::receive(link::Port& input, link::PacketPtr& packet) {
    const management::EndPort& end = end_port(input.number());
    const Lid lid = packet->lrh.get(Lrh::dlid);
    const bool is_smp = packet->lrh.get(Lrh::vl) == management_vl;
    if (!end.owns(lid) && (!is_smp || lid != Lid::permissive)) {
        ++input.counters.receive_errors;
    } else if (is_smp || !packet->has_grh() || end.owns(packet->grh.dgid())) {
        manage(input, packet);
    } else {
        forward(input, packet);
    }
}

void Router::manage(link::Port& input, link::PacketPtr& packet) {
    if (packet->bth.get(Bth::destination) > Qpn::gsi || !management::is_well_formed(*packet)) {
        ++input.counters.receive_errors;
    } else if (!paths_[input.number() - 1].take_answer(packet->payload.edit<Mad>())) {
        management::receive(*this, input.number(), packet, management::Unclaimed::refuse);
    }
}

/// Every subnet has the link-local prefix, so it is never routed.
unsigned Router::port_for(uint64_t prefix) {
    if (prefix == management::EndPort::link_local_prefix) {
        return 0;
    }
    for (unsigned number = 1; number <= port_count(); ++number) {
        if (end_port(number).gid_prefix == prefix && port(number).state() == PortState::active) {
            return number;
        }
    }
    const auto found = routes.find(prefix);
    return found != routes.end() ? found->second : 0;
}

/// A partition spans subnets only where the router is a member on both sides.
void Router::forward(link::Port& input, link::PacketPtr& packet) {
    const PKey pkey = packet->bth.get(Bth::pkey);
    const unsigned hops = packet->grh.get(Grh::hop_limit);
    const unsigned output = port_for(packet->grh.dgid().prefix);
    if (!end_port(input.number()).find_partition(pkey)) {
        ++input.counters.receive_constraint_errors;
        traps().bad_pkey(input.number(), *packet);
    } else if (output == 0 || hops < 2) {
        ++input.counters.relay_errors;
        ++(output == 0 ? input.counters.unrouted : input.counters.looping);
    } else if (!end_port(output).find_partition(pkey)) {
        ++port(output).counters.transmit_constraint_errors;
    } else {
        packet->grh.set(Grh::hop_limit, hops - 1);
        paths_[output - 1].resolve(std::move(packet), input.number());
    }
}

void Router::emit(unsigned output, link::PacketPtr packet, unsigned input, PathCache::Path path) {
    if (path.lid == Lid::none || end_port(output).owns(path.lid)) {
        port(input).counters.relay_errors += packet->count();
        port(input).counters.unrouted += packet->count();
        return;
    }
    packet->lrh.set(Lrh::slid, end_port(output).lid);
    packet->lrh.set(Lrh::dlid, path.lid);
    packet->lrh.set(Lrh::sl, path.sl);
    while (packet->followers != 0) {
        port(output).send(scheduler().packets().uncouple(*packet));
    }
    port(output).send(std::move(packet));
}

} // namespace weft::switching
