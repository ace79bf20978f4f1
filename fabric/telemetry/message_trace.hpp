// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Follows the next message from one HCA's port to another's, and its response, over the cables that
// they really take. It taps a node's ports only once a packet of the message is heading there.
#pragma once

#include "network/fabric.hpp"
#include "telemetry/reading.hpp"

#include <map>

namespace weft::telemetry {

class MessageTrace {
  public:
    /// A packet left by this port.
    struct Hop {
        PortId port;
        link::Time time;
        wire::Headers headers; ///< a switch may change the VL, and mark congestion
    };
    struct Journey {
        uint32_t payload_size = 0;
        std::vector<Hop> hops; ///< a retransmission appends its hops here too
    };

    /// The trace gives up after `timeout`.
    MessageTrace(fabric::Fabric& fabric, PortId from, PortId to, link::Time timeout);

    /// Whether the message has reached its destination, and so has its response if it gets one.
    [[nodiscard]] bool is_complete() const { return is_complete_; }
    [[nodiscard]] bool is_over() const { return is_complete_ || taps_.empty(); }
    /// The traced packets. Of a long message or response, only the first two and the last are kept.
    [[nodiscard]] const std::vector<Journey>& journeys() const { return journeys_; }
    /// The number of packets in the message and its response so far.
    [[nodiscard]] uint32_t packets() const { return requests_.count + responses_.count; }

  private:
    struct Tap final : link::Monitor {
        Tap(MessageTrace& owner, PortId place) : trace(owner), port(place) {}
        void observe(const link::Packet& packet) override { trace.see(port, packet); }

        MessageTrace& trace;
        PortId port;
    };
    /// The packets of the message, or of its answer.
    struct Stream {
        uint32_t count = 0;
        bool has_ended = false;
    };

    void tap(PortId port);
    void see(PortId port, const link::Packet& packet);
    [[nodiscard]] Journey* journey_of(const link::Packet& packet);
    [[nodiscard]] bool is_next_request(const link::Packet& packet) const;
    [[nodiscard]] bool is_next_response(const link::Packet& packet) const;
    [[nodiscard]] Journey* admit(Stream& stream, const link::Packet& packet);
    [[nodiscard]] const wire::Headers& first() const { return journeys_[0].hops[0].headers; }

    fabric::Fabric& fabric_;
    PortId from_;
    PortId to_;
    std::map<PortId, Tap> taps_;
    std::vector<Journey> journeys_;
    Stream requests_;
    Stream responses_;
    bool is_complete_ = false;
    link::Timer end_{[this] { taps_.clear(); }};
};

} // namespace weft::telemetry
