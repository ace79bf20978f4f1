// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "simulator/connection.hpp"

#include "network/lockstep.hpp"

namespace weft::simulator {

using hosts::EmbeddedDriver;

Connection::End::End(Connection& connection, Cluster::Host& host, bool is_sender)
    : inbox_(connection.inbox_), host_(host), is_sender_(is_sender),
      work_(is_sender ? 4 : 5, is_sender ? 6 : 5),
      qp(host.driver->make_qp(
          {is_sender ? &work_ : nullptr, is_sender ? nullptr : &work_, &completions_},
          [this] { poll(); })) {
    for (uint64_t count = 0; !is_sender && count < 2 * most_outstanding; ++count) {
        post_receive();
    }
    completions_.arm();
}

void Connection::End::post_send(uint32_t size) {
    work_.post(weft_send_wqe{.opcode = WEFT_OP_SEND, .num_sge = static_cast<uint8_t>(size != 0)},
               blank_data(size));
    host_.driver->ring(qp);
}

void Connection::End::post_receive() {
    work_.post(weft_recv_wqe{.num_sge = 1}, blank_data(longest_request));
}

void Connection::End::poll() {
    while (const auto completion = completions_.poll<weft_cqe>()) {
        if (is_sender_) {
            inbox_.report(host_, sent, completion->status);
        } else if (completion->status == WEFT_WC_SUCCESS) {
            post_receive();
            inbox_.report(host_, received, completion->byte_len);
        }
    }
    completions_.arm();
}

Connection::Connection(Cluster& cluster, Terms terms)
    : cluster_(cluster), terms_(terms), sender_(cluster[terms.from]), receiver_(cluster[terms.to]) {
    open();
}

void Connection::open() {
    for (Cluster::Host* host : {&sender_, &receiver_}) {
        if (host->connections == Cluster::Host::most_connections) {
            host->unopened.push_back(poller_);
            return;
        }
    }
    ++sender_.connections;
    ++receiver_.connections;
    is_open_ = true;
    const auto make = [this](std::unique_ptr<End>& end, Cluster::Host& host, bool is_sender) {
        return at(cluster_.fabric(), host.end.node, [&] {
            end = std::make_unique<End>(*this, host, is_sender);
            return end->qp;
        });
    };
    const EmbeddedDriver::Qp requester = make(requester_, sender_, true);
    const EmbeddedDriver::Qp responder = make(responder_, receiver_, false);
    next_psn_ = cluster_.next_first_psn();
    const auto path = [&](const Cluster::Host& from, const Cluster::Host& to, uint8_t sl,
                          EmbeddedDriver::Qp peer) {
        return weft_qp_attr{.path = from.way_to(to, sl),
                            .remote_qpn = peer.number,
                            .send_psn = raw(next_psn_),
                            .recv_psn = raw(next_psn_),
                            .mtu = raw(cluster_.mtu()),
                            .timeout = cluster_.ack_timeout(),
                            .retry_count = 7};
    };
    if (requester_) {
        sender_.driver->connect(
            requester,
            path(sender_, receiver_, cluster_.sl_of(terms_.from, terms_.to, terms_.sl), responder));
    }
    if (responder_) {
        receiver_.driver->connect(
            responder,
            path(receiver_, sender_, cluster_.sl_of(terms_.to, terms_.from, terms_.sl), requester));
    }
}

Connection::~Connection() {
    if (!is_open_) {
        return;
    }
    for (Cluster::Host* host : {&sender_, &receiver_}) {
        --host->connections;
        cluster_.offer_room(*host);
    }
}

uint64_t Connection::send(uint64_t bytes, Outcome outcome) {
    messages_.push_back({bytes, std::move(outcome)});
    if (has_failed_) {
        cluster_.after_turn(poller_);
    } else if (is_open_) {
        post_sends();
    }
    return first_number_ + messages_.size() - 1;
}

std::optional<uint64_t> Connection::bytes_arrived(uint64_t number) const {
    if (!is_open_ || number != first_number_ || messages_.empty()) {
        return std::nullopt;
    }
    const uint64_t packets = at(cluster_.fabric(), receiver_.end.node, [this] {
        return Psn{receiver_.driver->query(responder_->qp).recv_psn} - next_psn_;
    });
    return std::min(arrived_bytes_ + (packets * bytes(cluster_.mtu())), messages_.front().bytes);
}

void Connection::post_sends() {
    for (; outstanding_ < most_outstanding && posted_ < messages_.size(); ++outstanding_) {
        const uint64_t left = messages_[posted_].bytes - posted_bytes_;
        const auto size = static_cast<uint32_t>(std::min<uint64_t>(left, longest_request));
        if (requester_) {
            requester_->post_send(size);
        }
        posted_bytes_ = size == left ? 0 : posted_bytes_ + size;
        posted_ += size == left ? 1 : 0;
    }
}

void Connection::take_report(uint32_t kind, uint32_t value) {
    if (kind == sent) {
        --outstanding_;
        has_failed_ |= value != WEFT_WC_SUCCESS;
    } else if (!has_failed_) {
        arrivals_.push_back(value);
    }
    cluster_.after_turn(poller_);
}

void Connection::note_arrival(uint32_t size) {
    const uint32_t mtu = bytes(cluster_.mtu());
    next_psn_ = next_psn_ + std::max((size + mtu - 1) / mtu, 1U);
    arrived_bytes_ += size;
    if (arrived_bytes_ == messages_.front().bytes) {
        messages_.front().outcome(true);
        messages_.pop_front();
        ++first_number_;
        --posted_;
        arrived_bytes_ = 0;
    }
}

void Connection::poll() {
    if (!is_open_) {
        open();
        if (!is_open_) { // the room that it was offered is for the next
            cluster_.offer_room(sender_);
            cluster_.offer_room(receiver_);
            return;
        }
    }
    for (const uint32_t size : arrivals_) {
        note_arrival(size);
    }
    arrivals_.clear();
    if (has_failed_) {
        for (const Message& each : std::exchange(messages_, {})) {
            each.outcome(false);
        }
        return;
    }
    post_sends();
}

} // namespace weft::simulator
