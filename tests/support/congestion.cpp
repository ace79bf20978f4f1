// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/congestion.hpp"

#include "support/smps.hpp"

namespace weft::test {

using namespace wire;

Mad make_cc_mad(Method method, CcAttribute attribute, uint32_t modifier) {
    Mad mad = make_smp(method, {}, modifier);
    mad.set(Mad::mad_class, MadClass::congestion_control);
    mad.set(Mad::class_version, 2);
    mad.set(Mad::cc_attribute, attribute);
    return mad;
}

void control_congestion(management::Node& node, unsigned ticks, bool is_by_sl) {
    if (node.is_switch()) {
        SwitchCongestionSetting setting;
        setting.set(SwitchCongestionSetting::has_threshold_and_size, true);
        setting.set(SwitchCongestionSetting::threshold, 15);
        Mad mad = make_cc_mad(Method::set, CcAttribute::switch_setting);
        mad.set_attribute(setting);
        ask(node, mad);
        return;
    }
    AdapterCongestionSetting setting;
    setting.set(AdapterCongestionSetting::is_by_sl, is_by_sl);
    setting.set(AdapterCongestionSetting::sls, 1);
    SlCongestionSetting sl;
    sl.set(SlCongestionSetting::timer, ticks);
    sl.set(SlCongestionSetting::increase, 1);
    sl.set(SlCongestionSetting::trigger, 2);
    Mad mad = make_cc_mad(Method::set, CcAttribute::adapter_setting);
    mad.set_attribute(setting);
    mad.set_attribute(sl, Mad::data_offset + AdapterCongestionSetting::size);
    ask(node, mad);

    Mad table = make_cc_mad(Method::set, CcAttribute::control_table);
    table.set_entry<uint16_t>(0, CongestionControlTable::in_a_block - 1);
    for (unsigned index = 0; index < CongestionControlTable::in_a_block; ++index) {
        table.set_entry<uint16_t>(2 + index, index);
    }
    ask(node, table);
}

} // namespace weft::test
