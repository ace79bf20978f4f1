// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/slow_motion.hpp"

#include "link/port.hpp"

#include <unordered_map>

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

/// It works backwards from the packets that wait only for a cable. Each of those will leave a
/// buffer, and so let the VL that fills that buffer move.
void SlowMotion::survey(Time now, Time max_age) {
    if (!sees_all || surveyed_at_ >= now - max_age) {
        return;
    }
    surveyed_at_ = now;
    vls_.clear();
    ways_.clear();
    std::unordered_map<const Credits*, Vl> waiting;
    for (const Listing& each : ports) {
        for (unsigned vl = 0; vl < data_vls; ++vl) {
            if (each.port.queued(vl) == 0 || (each.port.arbiter.served() >> vl & 1) == 0) {
                continue;
            }
            if (const Credits* buffer = awaited_by({&each.port, vl})) {
                waiting[buffer] = {&each.port, vl};
            } else {
                vls_.emplace_back(&each.port, vl);
            }
        }
    }
    const auto note_moving = [&](const Packet& packet) {
        ways_.push_back(way_of(packet));
        if (const auto behind = waiting.extract(packet.credit.buffer())) {
            vls_.push_back(behind.mapped());
        }
    };
    calendar_.for_each_packet(note_moving);
    for (size_t done = 0; done < vls_.size();) { // vls_ grows during the loop
        const auto [port, vl] = vls_[done++];
        port->vls_->queue(vl).for_each(note_moving);
        std::ranges::transform(port->owner_.owed_replies(*port, vl), std::back_inserter(ways_),
                               way_of);
    }
    std::ranges::sort(vls_);
    std::ranges::sort(ways_);
}

bool SlowMotion::is_moving(const Port& port, unsigned vl) const {
    return !sees_all || std::ranges::binary_search(vls_, Vl{&port, vl});
}

bool SlowMotion::is_moving(const wire::Headers& request, Qpn requester) const {
    const Way out = way_of(request);
    const Way back{std::get<1>(out), std::get<0>(out), requester, true};
    return !sees_all || std::ranges::binary_search(ways_, out) ||
           std::ranges::binary_search(ways_, back);
}

} // namespace weft::link
