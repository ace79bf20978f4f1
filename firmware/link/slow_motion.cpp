// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/slow_motion.hpp"

#include "link/port.hpp"

namespace weft::link {

SlowMotion::Way SlowMotion::way_of(const wire::Headers& packet) {
    const Qpn qp = packet.bth.get(wire::Bth::destination);
    const bool is_response = packet.traits()(wire::is_response);
    if (packet.has_grh() || packet.framing() == wire::Framing::roce) { // routers change the LIDs
        return {packet.grh.sgid().id, packet.grh.dgid().id, qp, is_response};
    }
    return {raw(packet.lrh.get(wire::Lrh::slid)), raw(packet.lrh.get(wire::Lrh::dlid)), qp,
            is_response};
}

/// The buffer at the far end that must drain before the VL can send; null if it has room.
const Credits* SlowMotion::awaited_by(Vl vl) {
    const auto [port, number] = vl;
    Vls& vls = *port->vls_;
    if (vls.is_paused(number) && port->peer_ != nullptr && port->peer_->pauses_) {
        return &port->peer_->pauses_->buffer_of(number);
    }
    return vls.credits(number) < vls.head(number).blocks ? &vls.far_buffer(number) : nullptr;
}

bool SlowMotion::survey(Time now, Time max_age, Time asked_at) {
    if (surveyed_at_ >= now - max_age) {
        return true;
    }
    if (!ask_for_survey) {
        begin_survey(now);
        end_survey(take_ways());
        return true;
    }
    if (!std::exchange(has_asked_, true)) {
        ask_for_survey();
    }
    return surveyed_at_ >= asked_at;
}

/// It works backwards from the packets that wait only for a cable. Each of those will leave a
/// buffer, and so let the VL that fills that buffer move.
void SlowMotion::begin_survey(Time now) {
    surveyed_at_ = now;
    has_asked_ = false;
    vls_.clear();
    ways_.clear();
    for (const Listing& each : ports) {
        for (unsigned vl = 0; vl < data_vls; ++vl) {
            if (each.port.queued(vl) == 0 || (each.port.arbiter.served() >> vl & 1) == 0) {
                continue;
            }
            if (const Credits* buffer = awaited_by({&each.port, vl})) {
                waiting_[buffer] = {&each.port, vl};
            } else {
                unfollowed_.emplace_back(&each.port, vl);
            }
        }
    }
    calendar_.for_each_packet([this](const Packet& packet) { note_moving(packet); });
    follow();
}

void SlowMotion::unblock(const Port& port, unsigned vl) {
    if (port.queued(vl) != 0) {
        note_draining(awaited_by({&port, vl}));
        follow();
    }
}

void SlowMotion::note_moving(const Packet& packet) {
    ways_.push_back(way_of(packet));
    note_draining(packet.credit.buffer());
}

void SlowMotion::note_draining(const Credits* buffer) {
    draining_.insert(buffer);
    if (const auto behind = waiting_.extract(buffer)) {
        unfollowed_.push_back(behind.mapped());
    }
}

void SlowMotion::follow() {
    while (!unfollowed_.empty()) {
        const auto [port, vl] = *vls_.insert(unfollowed_.back()).first;
        unfollowed_.pop_back();
        port->vls_->queue(vl).for_each([this](const Packet& packet) { note_moving(packet); });
        std::ranges::transform(port->owner_.owed_replies(*port, vl), std::back_inserter(ways_),
                               way_of);
    }
}

void SlowMotion::end_survey(std::vector<Way> ways) {
    ways_ = std::move(ways);
    std::ranges::sort(ways_);
    waiting_.clear();
    draining_.clear();
}

bool SlowMotion::is_moving(const Port& port, unsigned vl) const {
    return vls_.contains({&port, vl});
}

bool SlowMotion::is_moving(const wire::Headers& request, Qpn requester) const {
    const Way out = way_of(request);
    const Way back{out.destination, out.source, requester, true};
    return std::ranges::binary_search(ways_, out) || std::ranges::binary_search(ways_, back);
}

} // namespace weft::link
