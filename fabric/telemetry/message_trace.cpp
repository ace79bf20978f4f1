// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/message_trace.hpp"

namespace weft::telemetry {

using wire::Bth;
using wire::Lrh;

MessageTrace::MessageTrace(fabric::Fabric& fabric, PortId from, PortId to, link::Time timeout)
    : fabric_(fabric), from_(from), to_(to) {
    tap(from);
    fabric.scheduler().start(end_, timeout);
}

void MessageTrace::tap(PortId port) {
    if (const auto [place, is_new] = taps_.try_emplace(port, *this, port); is_new) {
        fabric_.port(port).line().monitors.push_back(place->second);
    }
}

void MessageTrace::see(PortId port, const link::Packet& packet) {
    constexpr size_t most_hops = 128;
    if (is_complete_ || packet.lrh.get(Lrh::vl) == management_vl) {
        return;
    }
    Journey* journey = journey_of(packet);
    if (journey == nullptr && port == from_ && is_next_request(packet)) {
        journey = admit(requests_, packet);
    } else if (journey == nullptr && port == to_ && is_next_response(packet)) {
        journey = admit(responses_, packet);
    }
    if (journey == nullptr || journey->hops.size() == most_hops) {
        return;
    }
    journey->hops.push_back({port, fabric_.scheduler().now(), packet});

    const PortId next = fabric_.cable_at(port).other(port);
    const management::Node& node = fabric_.node(next.node);
    for (unsigned number = 1; number <= node.port_count(); ++number) {
        if (node.is_switch() || number == next.port) {
            tap({next.node, number});
        }
    }
    const wire::Service service = service_of(packet.opcode());
    const bool gets_answer = service == wire::Service::rc || service == wire::Service::xrc;
    if (packet.traits()(wire::ends_message) && next == (gets_answer ? from_ : to_)) {
        is_complete_ = true;
        fabric_.scheduler().start(end_, {});
    }
}

MessageTrace::Journey* MessageTrace::journey_of(const link::Packet& packet) {
    const auto identity = [](const wire::Headers& of) {
        return std::tuple{of.lrh.get(Lrh::slid), of.lrh.get(Lrh::dlid), of.opcode(),
                          of.bth.get(Bth::destination), of.psn()};
    };
    const auto found = std::ranges::find(journeys_, identity(packet), [&](const Journey& journey) {
        return identity(journey.hops.front().headers);
    });
    return found == journeys_.end() ? nullptr : &*found;
}

bool MessageTrace::is_next_request(const link::Packet& packet) const {
    if (requests_.has_ended || packet.traits()(wire::is_response) ||
        !fabric_.node(to_.node).end_port(to_.port).owns(packet.lrh.get(Lrh::dlid))) {
        return false;
    }
    if (requests_.count == 0) {
        return packet.traits()(wire::starts_message);
    }
    return packet.bth.get(Bth::destination) == first().bth.get(Bth::destination) &&
           packet.psn() == first().psn() + requests_.count;
}

/// A request carries no source QPN, so ask the responder's QP whether it sent this packet.
bool MessageTrace::is_next_response(const link::Packet& packet) const {
    const auto* adapter = fabric_.node_as<hca::Adapter>(to_.node);
    if (!requests_.has_ended || responses_.has_ended || adapter == nullptr ||
        !packet.traits()(wire::is_response)) {
        return false;
    }
    const hca::QueuePair* responder = adapter->find_qp(raw(first().bth.get(Bth::destination)));
    // One acknowledgement may stand for several messages.
    return responder != nullptr && responder->has_sent(packet) &&
           !is_before(packet.psn(), first().psn() + (requests_.count - 1 + responses_.count));
}

MessageTrace::Journey* MessageTrace::admit(Stream& stream, const link::Packet& packet) {
    stream.has_ended = packet.traits()(wire::ends_message);
    return ++stream.count <= 2 || stream.has_ended ? &journeys_.emplace_back(packet.sealed_size)
                                                   : nullptr;
}

} // namespace weft::telemetry
