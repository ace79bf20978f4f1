// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/connection.hpp"

namespace weft::simulator {

using hosts::EmbeddedDriver;

Connection::Connection(Cluster& cluster, Terms terms, Handlers handlers)
    : cluster_(cluster), terms_(terms), handlers_(std::move(handlers)),
      sender_(cluster[terms.from].driver), receiver_(cluster[terms.to].driver),
      requester_(sender_.make_qp({.sends = &sends_, .completions = &sent_},
                                 [this] { cluster_.after_turn(poller_); })),
      responder_(receiver_.make_qp({.receives = &receives_, .completions = &received_},
                                   [this] { cluster_.after_turn(poller_); })),
      first_psn_(cluster.next_first_psn()) {
    const auto path = [&](uint32_t from, uint32_t to, EmbeddedDriver::Qp peer) {
        return weft_qp_attr{
            .path = cluster[from].way_to(cluster[to], terms.sl.value_or(cluster.sl_of(from, to))),
            .remote_qpn = peer.number,
            .send_psn = raw(first_psn_),
            .recv_psn = raw(first_psn_),
            .mtu = raw(cluster.mtu()),
            .timeout = cluster.ack_timeout(),
            .retry_count = 7};
    };
    sender_.connect(requester_, path(terms.from, terms.to, responder_));
    receiver_.connect(responder_, path(terms.to, terms.from, requester_));
    for (uint64_t count = 0; count < 2 * most_outstanding; ++count) {
        post_receive();
    }
    sent_.arm();
    received_.arm();
}

Connection::~Connection() {
    sender_.destroy(requester_);
    receiver_.destroy(responder_);
}

void Connection::send(uint64_t messages) {
    waiting_ += messages;
    post_sends();
}

uint64_t Connection::bytes_arrived() const {
    const uint64_t packets = Psn{receiver_.query(responder_).recv_psn} - first_psn_;
    return std::min<uint64_t>(packets * bytes(cluster_.mtu()), terms_.bytes);
}

void Connection::post_sends() {
    const uint64_t count = std::min(waiting_, most_outstanding - outstanding_);
    for (uint64_t posted = 0; posted < count; ++posted) {
        sends_.post(weft_send_wqe{.opcode = WEFT_OP_SEND, .num_sge = 1}, blank_data(terms_.bytes));
    }
    if (count != 0) {
        waiting_ -= count;
        outstanding_ += count;
        sender_.ring(requester_);
    }
}

void Connection::post_receive() {
    receives_.post(weft_recv_wqe{.num_sge = 1}, blank_data(terms_.bytes));
}

void Connection::poll() {
    while (const auto completion = received_.poll<weft_cqe>()) {
        if (completion->status == WEFT_WC_SUCCESS) {
            post_receive();
            handlers_.arrived();
        }
    }
    const bool was_busy = outstanding_ != 0;
    for (; const auto completion = sent_.poll<weft_cqe>(); --outstanding_) {
        if (completion->status != WEFT_WC_SUCCESS && !std::exchange(has_failed_, true)) {
            waiting_ = 0;
            handlers_.failed();
        }
    }
    sent_.arm();
    received_.arm();
    post_sends();
    if (was_busy && outstanding_ == 0 && !has_failed_ && handlers_.idle) {
        handlers_.idle();
    }
}

} // namespace weft::simulator
