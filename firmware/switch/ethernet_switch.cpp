// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/ethernet_switch.hpp"

#include "wire/roce.hpp"

#include <boost/container_hash/hash.hpp>

namespace weft::switching {

EthernetSwitch::EthernetSwitch(link::Scheduler& scheduler, management::Identity identity,
                               unsigned ports, link::Rates rates, EthernetSettings settings,
                               EthernetRoutes& routes, uint32_t number)
    : Node(scheduler, wire::NodeType::switch_node, std::move(identity), ports, rates),
      settings_(settings), routes_(routes), number_(number), random_(number_ + 1) {
    for (unsigned each = 1; each <= ports; ++each) {
        port(each).make_ethernet(mac_of(Guid{raw(this->identity().guid) | 0x8000U | each}));
        port(each).pauses().is_lossless = settings.pfc;
    }
}

void EthernetSwitch::power_changed(bool on) {
    for (unsigned number = 1; number <= port_count(); ++number) {
        port(number).set_powered(false);
        port(number).reset();
        port(number).set_powered(on);
    }
}

void EthernetSwitch::receive(link::Port& input, link::PacketPtr& packet) {
    if (routes_.would_learn(packet->ethernet.source(), {number_, input.number()})) {
        on_new_address(packet->ethernet.source(), input.number());
    }
    const std::span<const uint8_t> next_hops =
        routes_.ways_to(packet->ethernet.destination(), number_);
    if (next_hops.empty()) {
        flood(input, *packet);
    } else if (const unsigned output = next_hops[hash_of(*packet) % next_hops.size()];
               output != input.number()) {
        emit(input, port(output), packet);
    } else {
        ++input.counters.relay_errors;
        ++input.counters.looping;
    }
}

/// A flow keeps to one route, so its packets stay in order. Each switch hashes differently;
/// otherwise all the flows that reach a switch in the next tier would pick the same port there.
uint64_t EthernetSwitch::hash_of(const link::Packet& packet) const {
    const wire::Ethernet& header = packet.ethernet;
    return boost::hash_value(std::tuple{number_, raw(header.source()), raw(header.destination()),
                                        header.get(wire::Ethernet::entropy)});
}

void EthernetSwitch::flood(link::Port& input, const link::Packet& packet) {
    for (const unsigned output : routes_.flooded_ports(number_)) {
        if (output != input.number()) {
            link::PacketPtr copy = scheduler().packets().clone(packet);
            emit(input, port(output), copy);
        }
    }
}

void EthernetSwitch::emit(link::Port& input, link::Port& output, link::PacketPtr& packet) {
    if (!input.pauses().buffer_packet(*packet)) {
        return;
    }
    if (settings_.ecn && should_mark(output.queued_bytes(packet->lrh.get(wire::Lrh::vl))) &&
        wire::mark_congestion(*packet, packet->payload)) {
        output.counters.ecn_marks += packet->count();
    }
    output.cut_through(std::move(packet), input.number());
    packet.reset();
}

/// Random early detection: the longer the queue, the likelier a mark. Senders hear of a queue
/// well before it is long enough to pause them.
bool EthernetSwitch::should_mark(uint32_t queued_bytes) {
    constexpr uint32_t never_below = 40 << 10;
    constexpr uint32_t always_above = 200 << 10;
    constexpr double chance_there = 0.05;
    if (queued_bytes <= never_below || queued_bytes > always_above) {
        return queued_bytes > always_above;
    }
    return std::bernoulli_distribution{chance_there * (queued_bytes - never_below) /
                                       (always_above - never_below)}(random_);
}

} // namespace weft::switching
