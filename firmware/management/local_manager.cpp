// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/local_manager.hpp"

namespace weft::management {

using namespace wire;

/// The first program to send a Set is taken to be the manager. That may be a tool, if the manager
/// is on standby, so each Set of a linear forwarding table (no tool sends one) chooses again.
void note_own_smp(Node& node, unsigned port, const Mad& smp) {
    EndPort& end = node.end_port(port);
    const SmAttribute attribute = smp.get(Mad::sm_attribute);
    if ((end.capabilities & is_sm) == 0 || !smp.is_smp() || smp.is_response()) {
        return;
    }
    if (smp.get(Mad::method) == Method::set &&
        (!end.manager_agent || attribute == SmAttribute::linear_forwarding_table)) {
        end.manager_agent = smp.get(Mad::agent);
    }
    const bool discovers =
        attribute == SmAttribute::node_info || attribute == SmAttribute::port_info;
    if (discovers && end.manager_agent == smp.get(Mad::agent) && node.observer != nullptr) {
        node.observer->swept();
    }
}

void adapt_for_manager(Node& node, unsigned port, Mad& mad) {
    constexpr unsigned extended_hdr = link::hdr >> 4;
    if (!node.manager_stops_at_hdr || node.end_port(port).manager_agent != mad.get(Mad::agent) ||
        !mad.is_smp() || !mad.is_response() ||
        mad.get(Mad::sm_attribute) != SmAttribute::port_info) {
        return;
    }
    auto info = mad.attribute<PortInfo>();
    if (info.get(PortInfo::extended_speed_active) <= extended_hdr) {
        return;
    }
    const link::Rates real{.widths = static_cast<uint8_t>(info.get(PortInfo::width_active)),
                           .speeds = info.get(PortInfo::extended_speed2_active) != 0 ? link::xdr
                                                                                     : link::ndr};
    for (const link::LaneCount& each : link::lane_counts) {
        if (link::Rates{each.width, link::hdr}.bits_per_second() <= real.bits_per_second()) {
            info.set(PortInfo::width_active, each.width);
        }
    }
    info.set(PortInfo::extended_speed_active, extended_hdr);
    info.set(PortInfo::extended_speed2_active, 0);
    mad.set_attribute(info);
}

} // namespace weft::management
