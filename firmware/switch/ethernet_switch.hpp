// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An Ethernet switch. It has the same ports, VLs and arbiter as the InfiniBand switch. It differs
// in routing, by a frame's destination address and a hash of its flow (ECMP); in flow control, by
// pause frames (PFC); and in signalling congestion, in the IP header (ECN).
//
// Every port carries every VLAN.
#pragma once

#include "management/node.hpp"
#include "switch/ethernet_routes.hpp"

#include <random>

namespace weft::switching {

struct EthernetSettings {
    bool pfc = true;
    bool ecn = true;
};

class EthernetSwitch final : public management::Node {
  public:
    /// `number` is the one that `routes` knows it by.
    EthernetSwitch(link::Scheduler& scheduler, management::Identity identity, unsigned ports,
                   link::Rates rates, EthernetSettings settings, EthernetRoutes& routes,
                   uint32_t number);

    /// Called with a source address that the routes must learn.
    std::function<void(Mac source, unsigned port)> on_new_address;

    void receive(link::Port& input, link::PacketPtr& packet) override;

  private:
    void power_changed(bool on) override;
    void port_changed(link::Port& /*port*/, link::PortState /*previous*/) override {}

    [[nodiscard]] uint64_t hash_of(const link::Packet& packet) const;
    void flood(link::Port& input, const link::Packet& packet);
    void emit(link::Port& input, link::Port& output, link::PacketPtr& packet);
    [[nodiscard]] bool should_mark(uint32_t queued_bytes);

    EthernetSettings settings_;
    EthernetRoutes& routes_;
    uint32_t number_;
    std::minstd_rand random_;
};

} // namespace weft::switching
