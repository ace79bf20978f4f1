// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/smps.hpp"

#include "management/agents.hpp"

namespace weft::test {

using namespace wire;

Mad make_smp(Method method, SmAttribute attribute, uint32_t modifier) {
    Mad mad = Mad::of(MadClass::subnet, 1, method);
    mad.set(Mad::sm_attribute, attribute);
    mad.set(Mad::modifier, modifier);
    return mad;
}

Mad ask(management::Node& node, Mad mad, unsigned port) {
    management::process(node, {mad, port});
    return mad;
}

MadStatus change_port(management::Node& node, unsigned port,
                      const std::function<void(PortInfo&)>& change) {
    auto info =
        ask(node, make_smp(Method::get, SmAttribute::port_info, port), port).attribute<PortInfo>();
    info.set(PortInfo::state, PortState::no_change);
    info.set(PortInfo::physical_state, PhysicalState::no_change);
    change(info);
    Mad set = make_smp(Method::set, SmAttribute::port_info, port);
    set.set_attribute(info);
    return ask(node, set, port).get(Mad::status);
}

} // namespace weft::test
