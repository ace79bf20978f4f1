// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/marking.hpp"

namespace weft::switching {

using namespace wire;

/// A port that has a queue although it has credit is the *root* of the congestion. One that is
/// short of credit is a *victim* of congestion downstream, and also carries flows that did not
/// cause it. It marks only if it is in the victim mask, which suits a port that faces a slow HCA.
void mark_if_congested(management::Congestion& state, const link::Port& output, unsigned input,
                       link::Packet& packet, link::Time now) {
    using Setting = PortCongestionSetting;
    constexpr unsigned packets_for_each_step = 2;
    constexpr unsigned enough_credit = link::Credits::buffer_blocks / 8;
    auto& [setting, unmarked] = state.outputs[output.number()];
    const unsigned threshold = setting.get(Setting::threshold);
    const unsigned vl = output.vl_for(input, packet.lrh.get(Lrh::sl));
    if (threshold == 0 || vl >= link::data_vls ||
        output.queued(vl) < (16 - threshold) * packets_for_each_step ||
        (output.credits(vl) < enough_credit && !state.victims.has(output.number())) ||
        packet.blocks < setting.get(Setting::packet_size) ||
        packet.lrh.get(Lrh::vl) == management_vl ||
        packet.opcode() == Opcode::congestion_notification ||
        unmarked++ < setting.get(Setting::marking_rate)) {
        return;
    }
    unmarked = 0;
    packet.bth.set(Bth::fecn, true);

    SwitchCongestionEvent event;
    event.set(SwitchCongestionEvent::slid, packet.lrh.get(Lrh::slid));
    event.set(SwitchCongestionEvent::dlid, packet.lrh.get(Lrh::dlid));
    event.set(SwitchCongestionEvent::sl, packet.lrh.get(Lrh::sl));
    event.set(SwitchCongestionEvent::time, management::Congestion::timestamp(now));
    state.marks.push_back(event);
    state.congested.add(output.number());
    ++state.events;
}

} // namespace weft::switching
