// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/congestion_agent.hpp"

namespace weft::management {
namespace {

using namespace wire;

Congestion& congestion_at(Node& node, unsigned port) {
    std::shared_ptr<Congestion>& state = node.end_port(port).congestion;
    if (!state) {
        state = std::make_shared<Congestion>();
        if (node.is_switch()) { // as many events as fit in a MAD
            state->outputs.resize(node.port_count() + 1);
            state->marks.set_capacity(15);
        } else {
            state->triggers.set_capacity(13);
        }
    }
    return *state;
}

MadStatus key_info(Congestion& state, Request request) {
    if (request.is_set()) {
        state.key = request.mad.attribute<CongestionKeyInfo>();
    }
    request.mad.set_attribute(state.key);
    return MadStatus::ok;
}

/// Credit starvation, which annex A10 makes optional, is not implemented. Its fields read as zero.
MadStatus switch_setting(Congestion& state, Request request) {
    using All = SwitchCongestionSetting;
    using One = PortCongestionSetting;
    constexpr size_t mask_at = Mad::data_offset + All::victim_mask_offset;
    const All wanted = request.is_set() ? request.mad.attribute<All>() : All{};
    if (wanted.get(All::has_victim_mask)) {
        state.victims = request.mad.attribute<PortMask>(mask_at);
    }
    const auto change = [&](One& setting) {
        if (wanted.get(All::has_threshold_and_size)) {
            setting.set(One::threshold, wanted.get(All::threshold));
            setting.set(One::packet_size, wanted.get(All::packet_size));
        }
        if (wanted.get(All::has_marking_rate)) {
            setting.set(One::marking_rate, wanted.get(All::marking_rate));
        }
    };
    change(state.for_all_ports);
    for (Congestion::Output& output : state.outputs) {
        change(output.setting);
    }
    All now;
    now.set(All::has_victim_mask, true);
    now.set(All::has_threshold_and_size, true);
    now.set(All::has_marking_rate, true);
    now.set(All::threshold, state.for_all_ports.get(One::threshold));
    now.set(All::packet_size, state.for_all_ports.get(One::packet_size));
    now.set(All::marking_rate, state.for_all_ports.get(One::marking_rate));
    request.mad.set_attribute(now);
    request.mad.set_attribute(state.victims, mask_at);
    return MadStatus::ok;
}

MadStatus switch_port_setting(Congestion& state, Request request) {
    using One = PortCongestionSetting;
    const size_t first = size_t{request.modifier()} * One::in_a_block;
    MadStatus status = first < state.outputs.size() ? MadStatus::ok : MadStatus::invalid_field;
    for (size_t index = 0; index < One::in_a_block; ++index) {
        const size_t at = Mad::data_offset + (index * One::size);
        One shown;
        if (first + index < state.outputs.size()) {
            One& setting = state.outputs[first + index].setting;
            const One wanted = request.is_set() ? request.mad.attribute<One>(at) : One{};
            if (wanted.get(One::valid) && wanted.get(One::is_for_starvation)) {
                status = MadStatus::invalid_field;
            } else if (wanted.get(One::valid)) {
                setting = wanted;
            }
            shown = setting;
            shown.set(One::valid, true);
        }
        request.mad.set_attribute(shown, at);
    }
    return status;
}

MadStatus adapter_setting(Congestion& state, Request request) {
    using Setting = AdapterCongestionSetting;
    const Setting wanted = request.is_set() ? request.mad.attribute<Setting>() : Setting{};
    state.is_by_sl = request.is_set() ? wanted.get(Setting::is_by_sl) : state.is_by_sl;
    for (unsigned sl = 0; sl < state.sls.size(); ++sl) {
        const size_t at = Mad::data_offset + Setting::size + (sl * SlCongestionSetting::size);
        if ((wanted.get(Setting::sls) >> sl & 1) != 0) {
            state.sls[sl] = request.mad.attribute<SlCongestionSetting>(at);
            state.controlled_sls |= 1U << sl;
        }
        request.mad.set_attribute(state.sls[sl], at);
    }
    Setting now;
    now.set(Setting::is_by_sl, state.is_by_sl);
    now.set(Setting::sls, state.controlled_sls);
    request.mad.set_attribute(now);
    return MadStatus::ok;
}

MadStatus control_table(Congestion& state, Request request) {
    using Table = CongestionControlTable;
    constexpr size_t entries_from = Table::size / sizeof(uint16_t);
    const size_t first = size_t{request.modifier()} * Table::in_a_block;
    const unsigned last_index =
        request.is_set() ? request.mad.attribute<Table>().get(Table::last_index) : state.last_index;
    if (first >= state.table.size() || last_index >= state.table.size()) {
        return MadStatus::invalid_field;
    }
    state.last_index = last_index;
    for (size_t index = 0; index < Table::in_a_block; ++index) {
        if (request.is_set()) {
            state.table[first + index] = request.mad.entry<uint16_t>(entries_from + index);
        }
        request.mad.set_entry(entries_from + index, state.table[first + index]);
    }
    Table header;
    header.set(Table::last_index, last_index);
    request.mad.set_attribute(header);
    return MadStatus::ok;
}

/// Writes the log into the MAD, and resets the log's event count and its port or SL mask.
void write_log(Congestion& state, Mad& mad, bool is_switch, uint32_t now) {
    auto add = [&mad, at = congestion_log_offset](const auto& part) mutable {
        mad.set_attribute(part, at);
        at += part.size;
    };
    const unsigned events = std::min<uint64_t>(std::exchange(state.events, 0), UINT16_MAX);
    if (is_switch) {
        SwitchCongestionLog log;
        log.set(SwitchCongestionLog::type, 1);
        log.set(SwitchCongestionLog::events, events);
        log.set(SwitchCongestionLog::now, now);
        add(log);
        add(std::exchange(state.congested, {}));
        std::ranges::for_each(state.marks, add);
    } else {
        AdapterCongestionLog log;
        log.set(AdapterCongestionLog::type, 2);
        log.set(AdapterCongestionLog::events, events);
        log.set(AdapterCongestionLog::sls, std::exchange(state.triggered_sls, 0));
        log.set(AdapterCongestionLog::now, now);
        add(log);
        std::ranges::for_each(state.triggers, add);
    }
}

MadStatus read_only_attribute(Node& node, Congestion& state, Mad& mad) {
    const uint32_t now = Congestion::timestamp(node.scheduler().now());
    std::ranges::fill(mad.bytes().subspan(congestion_log_offset), std::byte{0});
    switch (mad.get(Mad::cc_attribute)) {
    case CcAttribute::class_port_info: {
        ClassPortInfo info;
        info.set(ClassPortInfo::base_version, 1);
        info.set(ClassPortInfo::class_version, 2);
        info.set(ClassPortInfo::response_time, 16);
        mad.set_attribute(info);
        return MadStatus::ok;
    }
    case CcAttribute::congestion_info: {
        CongestionInfo info;
        info.set(CongestionInfo::table_blocks,
                 node.is_switch() ? 0 : state.table.size() / CongestionControlTable::in_a_block);
        mad.set_attribute(info);
        return MadStatus::ok;
    }
    case CcAttribute::log:
        write_log(state, mad, node.is_switch(), now);
        return MadStatus::ok;
    case CcAttribute::timestamp: {
        CongestionTimestamp stamp;
        stamp.set(CongestionTimestamp::now, now);
        mad.set_attribute(stamp);
        return MadStatus::ok;
    }
    default:
        return MadStatus::unsupported;
    }
}

} // namespace

bool cc_key_admits(Node& node, Request request) {
    using Info = CongestionKeyInfo;
    Congestion& state = congestion_at(node, request.arrival);
    const link::Time now = node.scheduler().now();
    if (state.lease_ends && now >= *state.lease_ends) {
        state.key.set(Info::protects, false);
        state.lease_ends.reset();
    }
    if (state.key.get(Info::key) == 0 || state.key.get(Info::key) == request.mad.get(Mad::cc_key)) {
        state.lease_ends.reset();
        return true;
    }
    if (!request.is_set() && !state.key.get(Info::protects)) {
        return true;
    }
    state.key.set(Info::violations, std::min(state.key.get(Info::violations) + 1, 0xffffU));
    if (state.key.get(Info::lease) != 0 && !state.lease_ends) {
        state.lease_ends = now + std::chrono::seconds{state.key.get(Info::lease)};
    }
    return false;
}

MadStatus congestion_agent(Node& node, Request request) {
    Congestion& state = congestion_at(node, request.arrival);
    switch (request.mad.get(Mad::cc_attribute)) {
    case CcAttribute::key_info:
        return key_info(state, request);
    case CcAttribute::switch_setting:
        return node.is_switch() ? switch_setting(state, request) : MadStatus::unsupported;
    case CcAttribute::switch_port_setting:
        return node.is_switch() ? switch_port_setting(state, request) : MadStatus::unsupported;
    case CcAttribute::adapter_setting:
        return node.is_switch() ? MadStatus::unsupported : adapter_setting(state, request);
    case CcAttribute::control_table:
        return node.is_switch() ? MadStatus::unsupported : control_table(state, request);
    default:
        return request.is_set() ? MadStatus::unsupported
                                : read_only_attribute(node, state, request.mad);
    }
}

} // namespace weft::management
