// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/far_node.hpp"

#include <cstring>

namespace weft::fabric {

FarNode::FarNode(link::Scheduler& scheduler, const Topology::Node& node, Outbox& outbox)
    : Node(scheduler, node.type, node.identity, node.ports, node.rates), outbox_(outbox),
      rank_(node.far_rank.value_or(0)) {}

/// A packet must stay on the VL that the real port chose. So hear() sends it with its VL as the
/// input port number, and the SL-to-VL table for input port N maps every SL to VL N.
void FarNode::expect_cable(unsigned number, PortId near) {
    Crossing& crossing = crossings_[number];
    crossing.near = near;
    crossing.far_offer.rates = {0, 0};
    port(number).restrict(crossing.far_offer);
    for (unsigned vl = 0; vl < link::data_vls; ++vl) {
        port(number).set_sl_to_vl(vl, link::SlToVl{uint64_t{0x1111111111111111} * vl});
    }
}

/// A stand-in goes Active by itself, so that it never blocks the SM from activating the real port.
void FarNode::port_changed(link::Port& port, link::PortState /*previous*/) {
    if (port.state() == link::PortState::init) {
        port.enter(link::PortState::active);
    }
}

std::span<std::byte> FarNode::tell(const Message& message) {
    const std::span<std::byte> room = outbox_.extend(rank_, sizeof message + message.rest());
    std::memcpy(room.data(), &message, sizeof message);
    return room.subspan(sizeof message);
}

void FarNode::peer_changed(link::Port& port) {
    tell({.to = crossings_.at(port.number()).near,
          .kind = Message::offer,
          .rates = port.peer() != nullptr ? port.peer()->offer() : link::Rates{0, 0}});
}

void FarNode::receive(link::Port& input, link::PacketPtr& packet) {
    Crossing& crossing = crossings_.at(input.number());
    while (packet->followers != 0) {
        send_away(crossing, *scheduler().packets().uncouple(*packet));
    }
    send_away(crossing, *packet);
}

void FarNode::send_away(Crossing& crossing, link::Packet& packet) {
    const auto vl = static_cast<uint8_t>(packet.lrh.get(wire::Lrh::vl));
    const std::span<std::byte> rest = tell(
        {.to = crossing.near, .kind = Message::packet, .vl = vl, .count = packet.payload.size()});
    std::memcpy(rest.data(), static_cast<const wire::Headers*>(&packet), sizeof(wire::Headers));
    packet.payload.read(0, rest.subspan(sizeof(wire::Headers)));
    if (vl != management_vl) {
        crossing.loans[vl].push_back(std::exchange(packet.credit, {}));
    }
}

/// Every packet is credited once, whether it was sent or discarded, so the counts need no repair
/// after a link has been down.
void FarNode::drained(link::Port& port) {
    Crossing& crossing = crossings_.at(port.number());
    for (uint8_t vl = 0; vl < link::data_vls; ++vl) {
        if (const uint32_t gone = crossing.uncredited[vl] - port.queued(vl); gone != 0) {
            crossing.uncredited[vl] -= gone;
            tell({.to = crossing.near, .kind = Message::credit, .vl = vl, .count = gone});
        }
    }
}

void FarNode::hear(const Message& message, std::span<const std::byte> rest) {
    Crossing& crossing = crossings_.at(message.to.port);
    link::Port& own = port(message.to.port);
    if (message.kind == Message::offer) {
        crossing.far_offer.rates = message.rates;
        own.retrain();
    } else if (message.kind == Message::credit) {
        for (uint32_t count = 0; count < message.count; ++count) {
            crossing.loans[message.vl].front().repay();
            crossing.loans[message.vl].pop_front();
        }
    } else {
        link::PacketPtr packet = scheduler().packets().make();
        wire::Headers headers;
        std::memcpy(&headers, rest.data(), sizeof headers);
        static_cast<wire::Headers&>(*packet) = headers;
        packet->payload.assign(rest.subspan(sizeof headers));
        packet->born = scheduler().now();
        packet->seal();
        own.send(std::move(packet), message.vl);
        if (message.vl != management_vl) {
            ++crossing.uncredited[message.vl];
            drained(own);
        }
    }
}

} // namespace weft::fabric
