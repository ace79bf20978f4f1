// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fabric can be split among several processes, the ranks of an MPI job. Each has all of the
// topology, and runs its own part of it. A FarNode stands in for a node that another rank runs.
//
// A cable between two ranks therefore exists in both, each time between a real port and a stand-in.
// Whatever one stand-in receives, the other sends: packets, and the rates that the real port offers
// in link training. A packet keeps its credit until the remote stand-in has sent it, so
// back-pressure works between ranks as it does along any cable.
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

        PortId to; ///< the receiving rank's stand-in for the sending rank's real port
        Kind kind;
        uint8_t vl = 0;
        link::Rates rates;  ///< for an offer: the widths and speeds offered
        uint32_t count = 0; ///< for a credit: packets that left the VL; for a packet: payload bytes

        /// The size of what follows the message: a packet's headers and payload.
        [[nodiscard]] size_t rest() const {
            return kind == packet ? sizeof(wire::Headers) + count : 0;
        }
    };

    FarNode(link::Scheduler& scheduler, const Topology::Node& node, Outbox& outbox);

    /// Call before port `number` is cabled to the real port `near`.
    void expect_cable(unsigned number, PortId near);
    /// Handles a message from another rank. Call it between scheduler turns.
    void hear(const Message& message, std::span<const std::byte> rest);

    void receive(link::Port& input, link::PacketPtr& packet) override;
    void drained(link::Port& port) override;
    void peer_changed(link::Port& port) override;

  private:
    struct Crossing {
        PortId near;
        link::Restriction far_offer;
        /// By VL: the credit still held by packets that were sent to the other rank.
        std::array<std::deque<link::CreditLoan>, link::data_vls> loans;
        /// By VL: the packets from the other rank whose credit has not been returned yet.
        std::array<uint32_t, link::data_vls> uncredited{};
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
