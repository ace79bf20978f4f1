// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/adaptive_router.hpp"

namespace weft::switching {
namespace {

/// The blocks that are waiting for the port, and those that still fill the buffer at its far end.
unsigned load_of(const link::Port& port, unsigned vl) {
    constexpr unsigned blocks_of_a_packet = wire::Payload::capacity / link::block_size;
    return vl >= link::data_vls ? UINT_MAX - 1
                                : (port.queued(vl) * blocks_of_a_packet) + port.blocks_in_use(vl);
}

} // namespace

AdaptiveRouter::Groups::value_type& AdaptiveRouter::group_for(Lid lid) {
    if (group_of_.empty()) {
        groups_.clear();
    }
    if (raw(lid) >= group_of_.size()) {
        group_of_.resize(raw(lid) + 1);
    }
    Groups::value_type*& group = group_of_[raw(lid)];
    if (group == nullptr) {
        std::vector<uint8_t> ports;
        for (const Side side : {Side::down, Side::up}) {
            const bool is_needed = ports.empty();
            for (unsigned port = 1; is_needed && port <= node_.port_count(); ++port) {
                if (reachability.side(port) == side && reachability.leads_to(port, lid)) {
                    ports.push_back(port);
                }
            }
        }
        group = &*groups_.try_emplace(std::move(ports)).first;
    }
    return *group;
}

unsigned AdaptiveRouter::choose(unsigned input, link::Packet& packet, unsigned usual) {
    if (!node_.has_port(usual) || reachability.side(usual) == Side::host) {
        return usual;
    }
    auto& [ports, turn] = group_for(packet.lrh.get(wire::Lrh::dlid));
    if (ports.empty() ||
        (reachability.side(input) == Side::up && reachability.side(ports.front()) == Side::up)) {
        return usual;
    }
    packet.bth.set(wire::Bth::adaptive, true);
    const unsigned sl = packet.lrh.get(wire::Lrh::sl);
    unsigned best = 0;
    unsigned least = UINT_MAX;
    for (unsigned step = 0, at = turn; step < ports.size() && least != 0; ++step) {
        at = at + 1 == ports.size() ? 0 : at + 1;
        const link::Port& port = node_.port(ports[at]);
        if (const unsigned load = load_of(port, port.vl_for(input, sl)); load < least) {
            least = load;
            best = at;
        }
    }
    turn = best;
    return ports[best];
}

} // namespace weft::switching
