// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fabric can be split among several processes, the ranks of an MPI job. Each has all of the
// topology, and runs its own part of it. A FarNode stands in for a node that another rank runs.
//
// A cable that crosses the cut is therefore there twice, each time between a real port and a
// stand-in. What comes to one stand-in, the other sends: packets, and what the real port offers
// when its link trains. A packet keeps its credit until the far stand-in has been able to send it,
// so a full buffer holds its sender back across the cut as it does along any cable.
#pragma once

#include "network/outbox.hpp"
#include "topology/topology.hpp"

#include <deque>
#include <map>

namespace weft::fabric {

class FarNode final : public management::Node {
  public:
    struct Message {
        enum Kind : uint8_t { offer, packet, credit };

        PortId to; ///< the stand-in there, for the real port here
        Kind kind;
        uint8_t vl = 0;
        link::Rates rates;  ///< of an offer
        uint32_t count = 0; ///< of packets that have left the VL, or of a packet's payload bytes

        /// Of what follows it: a packet's headers and payload.
        [[nodiscard]] size_t rest() const {
            return kind == packet ? sizeof(wire::Headers) + count : 0;
        }
    };

    FarNode(link::Scheduler& scheduler, const Topology::Node& node, Outbox& outbox);

    /// Before that port is cabled to the real port `near`.
    void expect_cable(unsigned number, PortId near);
    /// Between turns.
    void hear(const Message& message, std::span<const std::byte> rest);

    void receive(link::Port& input, link::PacketPtr& packet) override;
    void drained(link::Port& port) override;
    void peer_changed(link::Port& port) override;

  private:
    struct Crossing {
        PortId near;
        link::Restriction far_offer;
        std::array<std::deque<link::CreditLoan>, link::data_vls> loans; ///< of those sent away
        std::array<uint32_t, link::data_vls> uncredited{};              ///< of those from afar
    };

    void power_changed(bool /*on*/) override {}
    void port_changed(link::Port& port, link::PortState previous) override;
    std::span<std::byte> tell(const Message& message);
    void send_away(Crossing& crossing, link::Packet& packet);

    Outbox& outbox_;
    uint32_t rank_;
    std::map<unsigned, Crossing> crossings_; ///< by port
};

} // namespace weft::fabric
