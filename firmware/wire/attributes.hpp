// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The attributes that management datagrams carry, other than blocks of tables.
#pragma once

#include "wire/layout.hpp"
#include "wire/types.hpp"

namespace weft::wire {

enum class NodeType : uint8_t { channel_adapter = 1, switch_node = 2, router = 3 };

struct NodeInfo : Layout<NodeInfo, 64> {
    static constexpr Field<unsigned, 0, 8> base_version{};
    static constexpr Field<unsigned, 8, 8> class_version{};
    static constexpr Field<NodeType, 16, 8> type{};
    static constexpr Field<unsigned, 24, 8> ports{};
    static constexpr Field<Guid, 32, 64> system_guid{};
    static constexpr Field<Guid, 96, 64> node_guid{};
    static constexpr Field<Guid, 160, 64> port_guid{};
    static constexpr Field<unsigned, 224, 16> partition_cap{};
    static constexpr Field<unsigned, 240, 16> device_id{};
    static constexpr Field<unsigned, 288, 8> local_port{};
    static constexpr Field<uint32_t, 296, 24> vendor_id{};
};

/// The link layer's state. The subnet manager takes a port from Init to Armed to Active.
enum class PortState : uint8_t { no_change = 0, down = 1, init = 2, armed = 3, active = 4 };

enum class PhysicalState : uint8_t {
    no_change = 0,
    sleep = 1,
    polling = 2,
    disabled = 3,
    link_up = 5
};

/// The state's name, as sysfs and the stock tools print it.
constexpr const char* name_of(PhysicalState state) {
    constexpr std::array names{"", "Sleep", "Polling", "Disabled", "", "LinkUp"};
    return names.at(raw(state));
}

/// Bits of PortInfo's capability mask.
enum Capability : uint32_t {
    is_sm = 1U << 1,
    is_trap_supported = 1U << 3,
    is_automatic_migration_supported = 1U << 5,
    is_sl_mapping_supported = 1U << 6,
    is_system_image_guid_supported = 1U << 11,
    is_switch_pkey_trap_supported = 1U << 12,
    is_extended_speeds_supported = 1U << 14,
    is_capability_mask2_supported = 1U << 15,
    is_connection_management_supported = 1U << 16,
    is_snmp_tunneling_supported = 1U << 17,
    is_device_management_supported = 1U << 19,
    is_vendor_class_supported = 1U << 20,
    is_capability_mask_notice_supported = 1U << 22,
    is_boot_management_supported = 1U << 23,
    is_link_round_trip_latency_supported = 1U << 24,
    is_client_reregistration_supported = 1U << 25,
    is_other_local_changes_notice_supported = 1U << 26,
};

enum Capability2 : uint16_t {
    is_link_width_2x_supported = 1U << 4,
    is_link_speed_hdr_supported = 1U << 5,
    is_link_speed_ndr_supported = 1U << 10,
    is_extended_speeds2_supported = 1U << 11,
    is_link_speed_xdr_supported = 1U << 12,
};

struct PortInfo : Layout<PortInfo, 64> {
    static constexpr Field<uint64_t, 0, 64> mkey{};
    static constexpr Field<uint64_t, 64, 64> gid_prefix{};
    static constexpr Field<Lid, 128, 16> lid{};
    static constexpr Field<Lid, 144, 16> sm_lid{};
    static constexpr Field<uint32_t, 160, 32> capabilities{};
    static constexpr Field<uint16_t, 208, 16> mkey_lease{};
    static constexpr Field<unsigned, 224, 8> local_port{};
    static constexpr Field<unsigned, 232, 8> width_enabled{};
    static constexpr Field<unsigned, 240, 8> width_supported{};
    static constexpr Field<unsigned, 248, 8> width_active{};
    static constexpr Field<unsigned, 256, 4> speed_supported{};
    static constexpr Field<PortState, 260, 4> state{};
    static constexpr Field<PhysicalState, 264, 4> physical_state{};
    static constexpr Field<PhysicalState, 268, 4> link_down_default{};
    static constexpr Field<uint8_t, 272, 2> mkey_protection{};
    static constexpr Field<uint8_t, 277, 3> lmc{};
    static constexpr Field<unsigned, 280, 4> speed_active{};
    static constexpr Field<unsigned, 284, 4> speed_enabled{};
    static constexpr Field<Mtu, 288, 4> neighbor_mtu{};
    static constexpr Field<uint8_t, 292, 4> sm_sl{};
    static constexpr Field<unsigned, 296, 4> vl_cap{};
    static constexpr Field<uint8_t, 304, 8> vl_high_limit{};
    static constexpr Field<unsigned, 312, 8> vl_arbitration_high_cap{};
    static constexpr Field<unsigned, 320, 8> vl_arbitration_low_cap{};
    static constexpr Field<Mtu, 332, 4> mtu_cap{};
    static constexpr Field<uint8_t, 336, 3> vl_stall_count{};
    static constexpr Field<uint8_t, 339, 5> head_of_queue_life{};
    static constexpr Field<unsigned, 344, 4> operational_vls{};
    static constexpr Field<bool, 348, 1> checks_inbound{};
    static constexpr Field<bool, 349, 1> checks_outbound{};
    static constexpr Field<uint16_t, 352, 16> mkey_violations{};
    static constexpr Field<uint16_t, 368, 16> pkey_violations{};
    static constexpr Field<uint16_t, 384, 16> qkey_violations{};
    static constexpr Field<unsigned, 400, 8> guid_cap{};
    static constexpr Field<bool, 408, 1> client_reregister{};
    static constexpr Field<uint8_t, 411, 5> subnet_timeout{};
    static constexpr Field<unsigned, 419, 5> response_time{};
    static constexpr Field<uint8_t, 424, 4> local_physical_errors{};
    static constexpr Field<uint8_t, 428, 4> overrun_errors{};
    static constexpr Field<unsigned, 449, 2> extended_speed2_active{};
    static constexpr Field<unsigned, 451, 2> extended_speed2_supported{};
    static constexpr Field<unsigned, 453, 3> extended_speed2_enabled{};
    static constexpr Field<uint32_t, 456, 24> link_round_trip_latency{}; ///< in units of 4 ns
    static constexpr Field<uint16_t, 480, 16> capabilities2{};
    static constexpr Field<unsigned, 496, 4> extended_speed_active{};
    static constexpr Field<unsigned, 500, 4> extended_speed_supported{};
    static constexpr Field<unsigned, 507, 5> extended_speed_enabled{};
};

/// Mellanox's vendor attribute for FDR10. Stock tools query it on Mellanox devices, and so also on
/// weft nodes that are twins of such devices.
struct Fdr10PortInfo : Layout<Fdr10PortInfo, 64> {
    static constexpr Field<bool, 63, 1> supported{};
    static constexpr Field<bool, 95, 1> enabled{};
    static constexpr Field<bool, 127, 1> active{};
};

struct SwitchInfo : Layout<SwitchInfo, 64> {
    static constexpr Field<unsigned, 0, 16> linear_capacity{};
    static constexpr Field<unsigned, 32, 16> multicast_capacity{};
    static constexpr Field<Lid, 48, 16> linear_top{};
    static constexpr Field<uint8_t, 88, 5> lifetime{};
    static constexpr Field<bool, 93, 1> port_state_changed{};
    static constexpr Field<bool, 95, 1> sets_all_sl_to_vl_at_once{};
    static constexpr Field<unsigned, 112, 16> partition_capacity{};
    static constexpr Field<bool, 128, 1> can_check_inbound{};
    static constexpr Field<bool, 129, 1> can_check_outbound{};
    static constexpr Field<bool, 132, 1> enhanced_port0{};
};

/// What a subnet manager says of itself.
struct SmInfo : Layout<SmInfo, 64> {
    static constexpr Field<Guid, 0, 64> guid{};
    static constexpr Field<unsigned, 160, 4> priority{};
    static constexpr Field<unsigned, 164, 4> state{};
};

enum class TrapNumber : uint16_t {
    link_state_changed = 128,
    link_integrity = 129,
    local_change = 144,
    bad_mkey = 256,
    bad_pkey = 257,
    bad_qkey = 258,
    bad_pkey_at_switch = 259,
};
enum class NoticeType : uint8_t { urgent = 1, security = 2, informational = 4 };

/// What a trap carries.
struct Notice : Layout<Notice, 64> {
    static constexpr Field<bool, 0, 1> generic{};
    static constexpr Field<NoticeType, 1, 7> type{};
    static constexpr Field<NodeType, 8, 24> producer{};
    static constexpr Field<TrapNumber, 32, 16> number{};
    static constexpr Field<Lid, 48, 16> issuer{};
    // TrapNumber::link_state_changed
    static constexpr Field<Lid, 80, 16> switch_lid{};
    // TrapNumber::link_integrity
    static constexpr Field<Lid, 96, 16> failing_lid{};
    static constexpr Field<unsigned, 112, 8> failing_port{};
    // TrapNumber::local_change
    static constexpr Field<Lid, 96, 16> changed_lid{};
    static constexpr Field<bool, 127, 1> other_changes{};
    static constexpr Field<uint32_t, 128, 32> capabilities{};
    static constexpr Field<bool, 175, 1> description_changed{};
    // Every bad-key trap (256 to 259)
    static constexpr Field<Lid, 96, 16> offender{};
    // TrapNumber::bad_mkey
    static constexpr Field<Lid, 112, 16> directed_slid{};
    static constexpr Field<unsigned, 128, 8> method{};
    static constexpr Field<unsigned, 144, 16> attribute{};
    static constexpr Field<uint32_t, 160, 32> modifier{};
    static constexpr Field<uint64_t, 192, 64> mkey{};
    // TrapNumber::bad_pkey and bad_qkey
    static constexpr Field<Lid, 112, 16> destination{};
    static constexpr Field<uint32_t, 128, 32> key{};
    static constexpr Field<unsigned, 160, 4> sl{};
    static constexpr Field<Qpn, 168, 24> source_qp{};
    static constexpr Field<Qpn, 200, 24> destination_qp{};
    // TrapNumber::bad_pkey_at_switch, which also uses `offender` and `destination`
    static constexpr Field<unsigned, 80, 16> valid_fields{};
    static constexpr Field<PKey, 128, 16> switch_pkey{};
    static constexpr Field<Lid, 464, 16> checking_switch{};
    static constexpr Field<unsigned, 480, 8> checking_port{};
};

struct ClassPortInfo : Layout<ClassPortInfo, 192> {
    static constexpr Field<unsigned, 0, 8> base_version{};
    static constexpr Field<unsigned, 8, 8> class_version{};
    static constexpr Field<bool, 19, 1> has_xmit_wait{};
    static constexpr Field<bool, 22, 1> has_extended_counters{};
    static constexpr Field<bool, 23, 1> can_select_all_ports{};
    static constexpr Field<bool, 57, 1> has_extended_error_counters{};
    static constexpr Field<unsigned, 59, 5> response_time{};
};

/// These counters stop at their largest value. Data is counted in units of four bytes.
struct PortCounters : Layout<PortCounters, 192> {
    static constexpr Field<unsigned, 8, 8> port{};
    static constexpr Field<unsigned, 16, 16> select{};
    static constexpr Field<uint64_t, 32, 16> symbol_errors{};
    static constexpr Field<uint64_t, 48, 8> link_recoveries{};
    static constexpr Field<uint64_t, 56, 8> link_downs{};
    static constexpr Field<uint64_t, 64, 16> receive_errors{};
    static constexpr Field<uint64_t, 80, 16> remote_physical_errors{};
    static constexpr Field<uint64_t, 96, 16> relay_errors{};
    static constexpr Field<uint64_t, 112, 16> transmit_discards{};
    static constexpr Field<uint64_t, 128, 8> transmit_constraint_errors{};
    static constexpr Field<uint64_t, 136, 8> receive_constraint_errors{};
    static constexpr Field<unsigned, 144, 8> select2{};
    static constexpr Field<uint64_t, 152, 4> link_integrity_errors{};
    static constexpr Field<uint64_t, 156, 4> buffer_overruns{};
    static constexpr Field<uint64_t, 176, 16> vl15_dropped{};
    static constexpr Field<uint64_t, 192, 32> transmit_words{};
    static constexpr Field<uint64_t, 224, 32> receive_words{};
    static constexpr Field<uint64_t, 256, 32> transmit_packets{};
    static constexpr Field<uint64_t, 288, 32> receive_packets{};
    static constexpr Field<uint64_t, 320, 32> transmit_wait{};
};

struct PortCountersExtended : Layout<PortCountersExtended, 192> {
    static constexpr Field<unsigned, 8, 8> port{};
    static constexpr Field<unsigned, 16, 16> select{};
    static constexpr Field<uint32_t, 32, 32> select2{};
    static constexpr Field<uint64_t, 64, 64> transmit_words{};
    static constexpr Field<uint64_t, 128, 64> receive_words{};
    static constexpr Field<uint64_t, 192, 64> transmit_packets{};
    static constexpr Field<uint64_t, 256, 64> receive_packets{};
    static constexpr Field<uint64_t, 320, 64> unicast_transmit_packets{};
    static constexpr Field<uint64_t, 384, 64> unicast_receive_packets{};
    static constexpr Field<uint64_t, 448, 64> multicast_transmit_packets{};
    static constexpr Field<uint64_t, 512, 64> multicast_receive_packets{};
    static constexpr Field<uint64_t, 576, 64> symbol_errors{};
    static constexpr Field<uint64_t, 640, 64> link_recoveries{};
    static constexpr Field<uint64_t, 704, 64> link_downs{};
    static constexpr Field<uint64_t, 768, 64> receive_errors{};
    static constexpr Field<uint64_t, 832, 64> remote_physical_errors{};
    static constexpr Field<uint64_t, 896, 64> relay_errors{};
    static constexpr Field<uint64_t, 960, 64> transmit_discards{};
    static constexpr Field<uint64_t, 1024, 64> transmit_constraint_errors{};
    static constexpr Field<uint64_t, 1088, 64> receive_constraint_errors{};
    static constexpr Field<uint64_t, 1152, 64> link_integrity_errors{};
    static constexpr Field<uint64_t, 1216, 64> buffer_overruns{};
    static constexpr Field<uint64_t, 1280, 64> vl15_dropped{};
    static constexpr Field<uint64_t, 1344, 64> transmit_wait{};
};

struct TransmitDiscardDetails : Layout<TransmitDiscardDetails, 192> {
    static constexpr Field<unsigned, 8, 8> port{};
    static constexpr Field<unsigned, 16, 16> select{};
    static constexpr Field<uint64_t, 32, 16> inactive{};
    static constexpr Field<uint64_t, 48, 16> mtu{};
    static constexpr Field<uint64_t, 64, 16> lifetime{};
    static constexpr Field<uint64_t, 80, 16> head_of_queue{};
};

struct ReceiveErrorDetails : Layout<ReceiveErrorDetails, 192> {
    static constexpr Field<unsigned, 8, 8> port{};
    static constexpr Field<unsigned, 16, 16> select{};
    static constexpr Field<uint64_t, 32, 16> damaged{};
    static constexpr Field<uint64_t, 48, 16> malformed{};
    static constexpr Field<uint64_t, 80, 16> unrouted{};
    static constexpr Field<uint64_t, 96, 16> no_vl{};
    static constexpr Field<uint64_t, 112, 16> looping{};
};

} // namespace weft::wire
