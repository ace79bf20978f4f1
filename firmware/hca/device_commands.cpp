// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Commands about the HCA as a whole and about its ports.
#include "hca/commands.hpp"
#include "management/agents.hpp"
#include "management/local_manager.hpp"
#include "management/port_info.hpp"

namespace weft::hca {

using management::EndPort;
using wire::PortInfo;

weft_cmd_status query_device(Command<weft_device_info> command) {
    const Adapter& node = command.resources.node;
    const management::Identity& identity = node.identity();
    command.body = {
        .node_guid = raw(identity.guid),
        .system_guid = raw(identity.system_guid),
        .capabilities = WEFT_CAP_ATOMICS | WEFT_CAP_FLUSH | WEFT_CAP_WINDOWS | WEFT_CAP_XRC |
                        WEFT_CAP_MIGRATION | WEFT_CAP_PAGING | WEFT_CAP_IP_OFFLOADS,
        .vendor_id =
            management::own_vendor_id, // even in a twin, or software would expect that vendor's HCA
        .doorbell_stride = sizeof(weft_doorbell_page),
        .max_contexts = static_cast<uint32_t>(command.resources.host.doorbell_pages.size()),
        .max_qps = limits::qps,
        .max_cqs = limits::cqs,
        .max_srqs = limits::srqs,
        .max_keys = limits::keys,
        .max_multicast_groups = limits::multicast_groups,
        .max_multicast_qps = limits::multicast_qps,
        .max_message = max_message,
        .max_fast_pages = limits::fast_pages,
        .pkeys = EndPort::pkey_capacity,
        .gids = EndPort::guid_capacity,
        .ports = static_cast<uint8_t>(node.port_count()),
        .max_eqs = limits::event_queues,
        .max_log_wq_depth = limits::log_work_queue_depth,
        .max_log_cq_depth = limits::log_completion_queue_depth,
        .max_read_depth = limits::read_depth,
        .ack_delay = limits::ack_delay,
        .ethernet_gids = limits::ethernet_gids,
        .max_frame = wire::largest_frame,
        .memory_start = static_cast<uint32_t>(command.resources.host.doorbell_pages.size_bytes()),
        .memory_size =
            static_cast<uint32_t>(command.resources.host.own_memory.find(0).bytes.size()),
        .max_counter_sets = limits::counter_sets,
    };
    command.body.capabilities |= node.virtual_of == nullptr ? WEFT_CAP_SMI : 0;
    for (unsigned port = 1; port <= node.port_count(); ++port) {
        command.body.ethernet_ports |= node.port(port).is_ethernet() ? 1U << (port - 1) : 0;
    }
    identity.description.copy(reinterpret_cast<char*>(command.body.description),
                              sizeof command.body.description);
    return WEFT_CMD_OK;
}

weft_cmd_status set_description(Command<weft_description> command) {
    const auto& text = command.body.text;
    command.resources.node.set_description({std::begin(text), std::ranges::find(text, 0)});
    return WEFT_CMD_OK;
}

weft_cmd_status query_counters(Command<weft_counters> command) {
    command.body = {};
    if (command.object == 0) {
        std::ranges::copy(command.resources.keys.record.counters, command.body.value);
    } else if (command.resources.node.has_port(command.object)) {
        const Egress& port = command.resources.egress(command.object);
        std::ranges::transform(
            port.counters, port.counted_in_sets, command.body.value,
            [](uint64_t all, uint64_t in_sets) { return all - std::min(all, in_sets); });
    } else {
        return WEFT_CMD_BAD_OBJECT;
    }
    return WEFT_CMD_OK;
}

weft_cmd_status query_clock(Command<weft_clock> command) {
    command.body.nanoseconds = command.resources.scheduler.now().count();
    return WEFT_CMD_OK;
}

weft_cmd_status query_vf(Command<weft_vf> command) {
    const Sriov* sriov = command.resources.node.sriov.get();
    if (sriov == nullptr || command.object >= sriov->total()) {
        return WEFT_CMD_BAD_OBJECT;
    }
    command.body = sriov->query(command.object);
    return WEFT_CMD_OK;
}

weft_cmd_status modify_vf(Command<weft_vf> command) {
    Sriov* sriov = command.resources.node.sriov.get();
    if (sriov == nullptr || command.object >= sriov->total()) {
        return WEFT_CMD_BAD_OBJECT;
    }
    return sriov->modify(command.object, command.body) ? WEFT_CMD_OK : WEFT_CMD_BAD_PARAMETER;
}

weft_cmd_status query_port(Command<weft_port_info> command) {
    management::Node& node = command.resources.node;
    const PortInfo info = management::describe_port(node, command.object);
    const link::Rates rate = node.port(command.object).active();
    command.body = {
        .capability_mask = info.get(PortInfo::capabilities),
        .capability_mask2 = info.get(PortInfo::capabilities2),
        .lid = raw(info.get(PortInfo::lid)),
        .sm_lid = raw(info.get(PortInfo::sm_lid)),
        .pkey_violations = info.get(PortInfo::pkey_violations),
        .qkey_violations = info.get(PortInfo::qkey_violations),
        .lmc = info.get(PortInfo::lmc),
        .sm_sl = info.get(PortInfo::sm_sl),
        .state = raw(info.get(PortInfo::state)),
        .physical_state = raw(info.get(PortInfo::physical_state)),
        .width = rate.widths,
        .max_mtu = raw(info.get(PortInfo::mtu_cap)),
        .active_mtu = raw(command.resources.egress(command.object).active_mtu()),
        .vl_cap = static_cast<uint8_t>(info.get(PortInfo::vl_cap)),
        .subnet_timeout = info.get(PortInfo::subnet_timeout),
        .speed = rate.speeds,
        .gid_prefix = info.get(PortInfo::gid_prefix),
    };
    store_mac(command.body.mac, node.port(command.object).mac());
    return WEFT_CMD_OK;
}

weft_cmd_status modify_port(Command<weft_modify_port> command) {
    // These announce services that run on the host. The other bits describe the HCA itself.
    constexpr uint32_t host_capabilities =
        wire::is_sm | wire::is_connection_management_supported | wire::is_snmp_tunneling_supported |
        wire::is_device_management_supported | wire::is_vendor_class_supported |
        wire::is_boot_management_supported;
    const auto [flags, set, clear, mtu, pfc, reserved] = command.body;
    Adapter& node = command.resources.node;
    RocePort* roce = command.resources.egress(command.object).roce();
    if (((set | clear) & ~host_capabilities) != 0 || (flags & ~WEFT_PORT_ALL_FLAGS) != 0 ||
        ((set & wire::is_sm) != 0 && node.virtual_of != nullptr) ||
        ((flags & (WEFT_PORT_SET_MTU | WEFT_PORT_SET_PFC)) != 0 && roce == nullptr) ||
        ((flags & WEFT_PORT_SET_MTU) != 0 && !roce->set_mtu(mtu))) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    if ((flags & WEFT_PORT_SET_PFC) != 0) {
        node.port(command.object).pauses().obey_only(pfc);
    }
    EndPort& end = node.end_port(command.object);
    const uint32_t capabilities = (end.capabilities | set) & ~clear;
    if ((capabilities & wire::is_sm) == 0) {
        end.manager_agent.reset();
    }
    if (std::exchange(end.capabilities, capabilities) != capabilities && roce == nullptr) {
        node.traps().capabilities_changed(command.object);
    }
    if ((flags & WEFT_PORT_CLEAR_QKEY_VIOLATIONS) != 0) {
        end.qkey_violations = 0;
    }
    if ((flags & (WEFT_PORT_START | WEFT_PORT_STOP)) != 0) {
        command.resources.started_ports[command.object] = (flags & WEFT_PORT_START) != 0;
        command.resources.node.update_power(command.object);
    }
    return WEFT_CMD_OK;
}

weft_cmd_status query_pkey(Command<weft_table_entry> command) {
    if (command.body.index >= command.resources.egress(command.object).pkey_count()) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    command.body.pkey =
        raw(command.resources.node.end_port(command.object).pkeys[command.body.index]);
    return WEFT_CMD_OK;
}

weft_cmd_status query_gid(Command<weft_table_entry> command) {
    if (command.body.index >= EndPort::guid_capacity) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    const Gid gid = command.resources.node.end_port(command.object).gid(command.body.index);
    store_gid(command.body.gid, gid.id == 0 ? Gid{} : gid);
    return WEFT_CMD_OK;
}

weft_cmd_status set_gid(Command<weft_set_gid> command) {
    RocePort* port = command.resources.egress(command.object).roce();
    return port != nullptr && port->set_gid(command.body) ? WEFT_CMD_OK : WEFT_CMD_BAD_PARAMETER;
}

weft_cmd_status query_ethernet(Command<weft_ethernet_info> command) {
    link::Port& port = command.resources.node.port(command.object);
    if (!port.is_ethernet()) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    const link::Counters& counters = port.current_counters();
    weft_ethernet_info& info = command.body = {
        .megabits = static_cast<uint32_t>(port.bits_per_second() / 1'000'000),
        .lanes = static_cast<uint8_t>(port.active().widest().lanes),
        .pfc = port.pauses().obeyed(),
    };
    info.counter[WEFT_FRAMES_SENT] = counters.transmit_packets;
    info.counter[WEFT_FRAME_BYTES_SENT] = counters.transmit_words * 4;
    info.counter[WEFT_FRAMES_DISCARDED] = counters.transmit_discards;
    info.counter[WEFT_FRAMES_RECEIVED] = counters.receive_packets;
    info.counter[WEFT_FRAME_BYTES_RECEIVED] = counters.receive_words * 4;
    info.counter[WEFT_FRAMES_REFUSED] = counters.receive_errors;
    info.counter[WEFT_FRAMES_DAMAGED] = counters.damaged;
    info.counter[WEFT_PAUSED_MICROSECONDS] = counters.paused_time / 1000;
    info.counter[WEFT_LINK_DOWNS] = counters.link_downs;
    std::ranges::copy(port.pauses().indications(), info.pauses);
    return WEFT_CMD_OK;
}

weft_cmd_status process_mad(Command<weft_mad> command) {
    using management::Outcome;
    const auto data = as_writable_bytes(std::span{command.body.data});
    wire::Mad mad;
    std::ranges::copy(data, mad.bytes().begin());
    // Without QP0, a port answers only performance MADs. A VF could otherwise set its own P_Keys.
    if (!command.resources.node.has_smi(command.object) &&
        mad.get(wire::Mad::mad_class) != wire::MadClass::performance) {
        command.body.flags = 0;
        return WEFT_CMD_OK;
    }
    note_own_smp(command.resources.node, command.object, mad);
    const Outcome outcome = management::process(command.resources.node, {mad, command.object},
                                                (command.body.flags & WEFT_MAD_IGNORE_MKEY) == 0);
    adapt_for_manager(command.resources.node, command.object, mad);
    std::ranges::copy(mad.bytes(), data.begin());
    command.body.flags = (outcome == Outcome::consumed ? WEFT_MAD_CONSUMED : 0) |
                         (outcome == Outcome::responded ? WEFT_MAD_REPLY : 0);
    return WEFT_CMD_OK;
}

} // namespace weft::hca
