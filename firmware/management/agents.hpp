// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes management packets to the agent of their class, and sends the responses back.
#pragma once

#include "management/node.hpp"

namespace weft::management {

enum class Outcome : uint8_t {
    not_for_agents, ///< it is for software on the host: a manager, or the connection manager
    consumed,
    responded, ///< the MAD has become the response
};

/// Offers the agents a MAD that is at its destination.
Outcome process(Node& node, Request request, bool check_mkey = true);

/// Offers them a packet that is addressed to QP0 or QP1. Returns false if it is not theirs.
bool receive(Node& node, unsigned arrival, const link::Packet& packet);

/// Whether a packet has the lane, opcode and size that its special QP demands.
bool is_well_formed(const link::Packet& packet);

link::PacketPtr make_smp(link::PacketPool& pool, const wire::Mad& smp, Lid source, Lid destination);

} // namespace weft::management
