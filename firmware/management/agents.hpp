// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Takes management packets to the agent of their class, and sends the responses back.
#pragma once

#include "management/node.hpp"
#include "management/software.hpp"

namespace weft::management {

enum class Outcome : uint8_t {
    not_for_agents, ///< it is for software: a manager, or the connection manager
    consumed,
    responded, ///< the MAD has become the response
};

/// Offers the agents a MAD that is at its destination.
Outcome process(Node& node, Request request, bool check_mkey = true);

/// What becomes of a MAD that neither the agents nor software on the node want.
enum class Unclaimed : uint8_t {
    leave,  ///< for a host's kernel
    refuse, ///< a get or a set is answered as unsupported
};

/// Offers the agents a packet that is addressed to QP0 or QP1. Returns false if it was not taken.
bool receive(Node& node, unsigned arrival, link::PacketPtr& packet, Unclaimed unclaimed);

/// Sends a MAD from the node's own QP0 or QP1. A directed-route SMP uses only the LID of `to`, and
/// only if its route starts with a LID-routed part.
void send(Node& node, unsigned port, wire::Mad mad, const Peer& to);

/// Sends an SMP to the node at the other end of the port's cable, whatever its LID.
void send_to_neighbor(Node& node, unsigned port, const wire::Mad& smp);

/// Whether a packet has the VL, opcode and size that its special QP demands.
bool is_well_formed(const link::Packet& packet);

} // namespace weft::management
