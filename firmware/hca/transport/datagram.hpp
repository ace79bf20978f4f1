// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Unreliable datagrams (UD), which QP0 and QP1 use too: one packet a message, to anywhere, with no
// acknowledgement. What cannot be received is dropped.
#pragma once

#include "hca/queue_pair.hpp"

namespace weft::hca {

weft_wc_status check_datagram(const QueuePair& qp, const WorkRequest& request);
link::PacketPtr make_datagram(const QueuePair& qp, const WorkRequest& request,
                              wire::Operation operation, Psn psn);
/// Returns false if the datagram must wait for a page of the receive buffer.
bool receive_datagram(QueuePair& qp, Receiver& receiver, const link::Packet& packet);

} // namespace weft::hca
