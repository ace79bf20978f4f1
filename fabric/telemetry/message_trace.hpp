// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Follows the next message from one HCA's port to another's, and its response, over the cables that
// they really take. Each of the two ports marks the packets that it sends, and every port that
// passes a marked packet on announces that. Call the methods between turns, in lockstep.
#pragma once

#include "network/fabric.hpp"
#include "telemetry/reading.hpp"

namespace weft::telemetry {

class MessageTrace {
  public:
    /// A packet left by this port.
    using Hop = fabric::TracedHop;
    struct Journey {
        uint32_t payload_size = 0;
        std::vector<Hop> hops; ///< a retransmission appends its hops here too
    };

    /// The trace gives up after `timeout`. No other that exists may have the same `number`.
    MessageTrace(fabric::Fabric& fabric, uint32_t number, PortId from, PortId to,
                 link::Time timeout);
    ~MessageTrace();

    /// Whether the message has reached its destination, and so has its response if it gets one.
    [[nodiscard]] bool is_complete() const { return is_complete_; }
    [[nodiscard]] bool is_over() const;
    /// The traced packets. Of a long message or response, only the first two and the last are kept.
    [[nodiscard]] std::vector<Journey> journeys() const;
    /// The number of packets in the message and its response so far.
    [[nodiscard]] uint32_t packets() const;

  private:
    class Marker;
    class Requests;
    class Responses;

    void hear(const Hop& hop);

    fabric::Fabric& fabric_;
    uint32_t number_;
    PortId from_;
    PortId to_;
    link::Time end_;
    std::unique_ptr<Requests> requests_;   ///< null unless `from_` is on this rank
    std::unique_ptr<Responses> responses_; ///< likewise for `to_`
    std::vector<Hop> hops_;
    bool is_complete_ = false;
    fabric::Subscription news_;
};

} // namespace weft::telemetry
