// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/slow_motion.hpp"

#include "link/port.hpp"

#include <unordered_set>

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

bool SlowMotion::has_packet_of(const wire::Headers& request, Qpn requester, PacketPool& packets,
                               Time now, Time max_age) {
    if (surveyed_at_ < now - max_age) {
        surveyed_at_ = now;
        ways_.clear();
        for (const Packet* packet : packets.in_flight()) {
            ways_.push_back(way_of(*packet));
        }
        std::ranges::sort(ways_);
        ways_.erase(std::ranges::unique(ways_).begin(), ways_.end());
    }
    const Way out = way_of(request);
    const Way back{std::get<1>(out), std::get<0>(out), requester, true};
    return std::ranges::binary_search(ways_, out) || std::ranges::binary_search(ways_, back);
}

bool waits_for_slow_cable(const Port& port) {
    std::vector<const Port*> waiting{&port};
    std::unordered_set<const PortOwner*> seen;
    while (!waiting.empty()) {
        const Port& next = *waiting.back();
        waiting.pop_back();
        if (next.is_slowed() && !next.lacks_credit()) {
            return true;
        }
        if (next.peer() == nullptr || !seen.insert(&next.peer()->owner()).second) {
            continue;
        }
        for (const auto& onward : next.peer()->owner().onward_ports()) {
            if (onward->has_data()) {
                waiting.push_back(onward.get());
            }
        }
    }
    return false;
}

} // namespace weft::link
