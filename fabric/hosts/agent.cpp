// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/agent.hpp"

namespace weft::hosts {
namespace {

using namespace std::chrono_literals;
using management::Peer;
using wire::Mad;

constexpr link::Time ack_timeout = 2s;
constexpr link::Time segment_timeout = 10s;

// Any node may send requests, so their number and size are tightly limited.
constexpr size_t most_inbound = 1024;
constexpr size_t longest_request = 64 << 10;
constexpr size_t longest_response = 256 << 20;

} // namespace

Agent::Agent(MadLayer& layer, const Registration& registration,
             std::function<void(const Delivery&)> deliver)
    : layer_(layer), scheduler_(layer.node_.scheduler()), number_(++layer.last_agent_),
      registration_(registration), deliver_(std::move(deliver)) {
    layer.agents_.push_back(this);
}

void Agent::send(std::span<const std::byte> message, const Peer& to, RetryPolicy policy) {
    Mad mad = first_mad(message);
    if (mad.is_response()) {
        policy.timeout = {};
    } else {
        mad.set(Mad::agent, number_);
    }
    const bool segmented = registration_.uses_rmpp && is_rmpp(mad);
    if (!segmented && policy.timeout == link::Time{}) {
        transmit(mad, to);
        return;
    }
    const Transaction transaction{mad.get(Mad::transaction), mad.get(Mad::mad_class),
                                  mad.is_response() ? to.lid : Lid::none};
    const auto [place, is_new] = outbound_.try_emplace(transaction, *this, transaction);
    if (!is_new) {
        return;
    }
    Outbound& outbound = place->second;
    outbound.message.assign(message.begin(), message.end());
    std::ranges::copy(mad.bytes().first(std::min(message.size(), Mad::size)),
                      outbound.message.begin());
    outbound.to = to;
    outbound.policy = policy;
    outbound.retries_left = policy.retries;
    outbound.segments = segmented ? std::make_unique<RmppSender>(outbound.message) : nullptr;
    transmit(outbound);
}

void Agent::transmit(const Mad& mad, const Peer& to) const {
    management::send(layer_.node_, layer_.port_, mad, to);
}

void Agent::transmit(Outbound& outbound) const {
    if (!outbound.segments) {
        transmit(first_mad(outbound.message), outbound.to);
        scheduler_.start(outbound.timer, outbound.policy.timeout);
        return;
    }
    while (const std::optional<Mad> segment = outbound.segments->next()) {
        transmit(*segment, outbound.to);
    }
    scheduler_.start(outbound.timer, ack_timeout);
}

void Agent::time_out(Transaction transaction) {
    Outbound& outbound = outbound_.at(transaction);
    if (outbound.retries_left == 0) {
        if (outbound.policy.timeout != link::Time{}) {
            deliver_({first_mad(outbound.message).bytes(), outbound.to, true});
        }
        outbound_.erase(transaction);
        return;
    }
    --outbound.retries_left;
    if (outbound.segments) {
        outbound.segments->go_back();
    } else if (registration_.uses_rmpp && is_rmpp(first_mad(outbound.message))) {
        outbound.segments = std::make_unique<RmppSender>(outbound.message);
    }
    transmit(outbound);
}

void Agent::receive(const Mad& mad, const Peer& from) {
    const Transaction transaction{mad.get(Mad::transaction), mad.get(Mad::mad_class),
                                  mad.is_response() ? Lid::none : from.lid};
    if (!registration_.uses_rmpp || !is_rmpp(mad)) {
        // A late response is dropped, but a program that does its own RMPP gets every segment.
        if (!mad.is_response() || outbound_.erase(transaction) != 0 || is_rmpp(mad)) {
            deliver_({mad.bytes(), from});
        }
    } else if (mad.get(Mad::rmpp_type) == wire::RmppType::data) {
        receive_segment(mad, from, transaction);
    } else {
        receive_control(mad, transaction);
    }
}

void Agent::receive_control(const Mad& mad, Transaction transaction) {
    const auto found = outbound_.find(transaction);
    if (found == outbound_.end() || !found->second.segments) {
        return;
    }
    Outbound& outbound = found->second;
    if (mad.get(Mad::rmpp_type) != wire::RmppType::ack) { // a STOP or an ABORT
        outbound.retries_left = 0;
        time_out(transaction);
        return;
    }
    if (!outbound.segments->acknowledge(mad)) {
        return;
    }
    outbound.retries_left = outbound.policy.retries;
    if (!outbound.segments->is_done()) {
        transmit(outbound);
    } else if (outbound.policy.timeout == link::Time{}) {
        outbound_.erase(found);
    } else {
        outbound.segments.reset();
        scheduler_.start(outbound.timer, outbound.policy.timeout);
    }
}

void Agent::receive_segment(const Mad& mad, const Peer& from, Transaction transaction) {
    const auto request = mad.is_response() ? outbound_.find(transaction) : outbound_.end();
    const bool is_awaited = request != outbound_.end();
    if (mad.get(Mad::segment) == 1 &&
        (is_awaited || (!mad.is_response() && inbound_.size() < most_inbound))) {
        inbound_.try_emplace(transaction, *this, transaction);
    }
    const auto found = inbound_.find(transaction);
    if (found == inbound_.end()) {
        return;
    }
    RmppReceiver& segments = found->second.segments;
    const bool was_done = segments.is_done();
    if (const std::optional<Mad> ack = segments.receive(mad)) {
        transmit(*ack, from);
    }
    scheduler_.start(found->second.timer, segment_timeout);
    if (segments.message.size() > (is_awaited ? longest_response : longest_request)) {
        inbound_.erase(found);
    } else if (segments.is_done() && !was_done) {
        if (is_awaited) {
            outbound_.erase(request);
        }
        if (is_awaited || !mad.is_response()) {
            deliver_({std::exchange(segments.message, {}), from});
        }
    } else if (is_awaited) { // extend the timeout while the response is still arriving
        scheduler_.start(request->second.timer,
                         std::max(request->second.policy.timeout, 2 * ack_timeout));
    }
}

} // namespace weft::hosts
