// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/plain_nic.hpp"

#include "wire/frame.hpp"
#include "wire/roce.hpp"

namespace weft::fabric {

PlainNic::PlainNic(link::Scheduler& scheduler, management::Identity identity, link::Rates rates)
    : Node(scheduler, wire::NodeType::channel_adapter, std::move(identity), 1, rates) {}

void PlainNic::plug_into(Host host) {
    host_ = std::move(host);
    power_changed(has_power());
}

void PlainNic::power_changed(bool on) { port(1).set_powered(on && host_); }

void PlainNic::send(std::span<const std::byte> frame) {
    constexpr uint32_t longest_queue = 1024;
    link::PacketPtr packet = scheduler().packets().make();
    if (!packet->payload.borrow(frame) || !wire::classify(*packet, packet->payload) ||
        packet->ethernet.destination() == Mac::flow_control ||
        port(1).queued(packet->lrh.get(wire::Lrh::sl)) >= longest_queue) {
        ++port(1).counters.transmit_discards;
        return;
    }
    packet->payload.own();
    packet->born = scheduler().now();
    packet->seal();
    port(1).send(std::move(packet));
}

void PlainNic::receive(link::Port& input, link::PacketPtr& packet) {
    if (host_ && !host_(wire::Frame{*packet, packet->payload}.without_fcs())) {
        ++input.counters.buffer_overruns;
        ++input.counters.receive_errors;
    }
}

} // namespace weft::fabric
