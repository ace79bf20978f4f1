// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The QP behind an Ethernet port's net device. It is a datagram QP whose messages are whole frames,
// to which nothing is added.
#pragma once

#include "hca/queue_pair.hpp"

namespace weft::hca {

/// Turns a datagram into the raw frame that is its payload, keeping its priority. If the frame may
/// not be sent, counts a discard and returns false.
bool become_frame(const QueuePair& qp, link::Packet& datagram);

void receive_frame(Receiver& receiver, const link::Packet& frame);

} // namespace weft::hca
