// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/transport/frames.hpp"

#include "wire/roce.hpp"

namespace weft::hca {

/// Only the port may send pause frames, so the host's are discarded. The frame is copied first, so
/// that the host cannot change it after the check.
[[gnu::noinline]] bool become_frame(const QueuePair& qp, link::Packet& datagram) {
    const unsigned priority = datagram.lrh.get(wire::Lrh::sl);
    datagram.payload.own();
    if (!wire::classify(datagram, datagram.payload) ||
        datagram.ethernet.destination() == Mac::flow_control) {
        ++qp.egress().port().counters.transmit_discards;
        return false;
    }
    datagram.lrh.set(wire::Lrh::sl, priority);
    return true;
}

void receive_frame(Receiver& receiver, const link::Packet& frame) {
    if (!receiver.hold()) {
        return;
    }
    const std::optional<weft_wc_status> status = receiver.fill(0, frame.payload, true);
    if (status == WEFT_WC_SUCCESS) {
        receiver.complete(frame, {.opcode = WEFT_WC_OP_RECV, .byte_len = frame.payload.size()});
    } else if (status) {
        receiver.fail_unreliable(*status);
    }
}

} // namespace weft::hca
