// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Verbs about a context, its device and its ports. The limits are those that driver/device.c gives.
#include "native/host_files.hpp"
#include "native/verbs/verbs.hpp"

namespace weft::native {
namespace {

constexpr uint64_t device_capabilities =
    IB_UVERBS_DEVICE_BAD_PKEY_CNTR | IB_UVERBS_DEVICE_BAD_QKEY_CNTR |
    IB_UVERBS_DEVICE_AUTO_PATH_MIG | IB_UVERBS_DEVICE_CHANGE_PHY_PORT |
    IB_UVERBS_DEVICE_CURR_QP_STATE_MOD | IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT |
    IB_UVERBS_DEVICE_SYS_IMAGE_GUID | IB_UVERBS_DEVICE_RC_RNR_NAK_GEN |
    IB_UVERBS_DEVICE_SRQ_RESIZE | IB_UVERBS_DEVICE_MEM_WINDOW |
    IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B | IB_UVERBS_DEVICE_XRC |
    IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS | IB_UVERBS_DEVICE_FLUSH_GLOBAL |
    IB_UVERBS_DEVICE_ATOMIC_WRITE | IB_UVERBS_DEVICE_UD_IP_CSUM;

ib_uverbs_query_device_resp limits_of(const kernel::Device& device) {
    const weft_device_info& info = device.info;
    constexpr uint32_t atomic_within_hca = 1;
    return {.fw_ver = uint64_t{WEFT_VERSION_MAJOR} << 32 | WEFT_VERSION_MINOR << 16,
            .node_guid = boost::endian::native_to_big(info.node_guid),
            .sys_image_guid = boost::endian::native_to_big(info.system_guid),
            .max_mr_size = uint64_t{1} << 57,
            .page_size_cap = (2U << WEFT_MAX_PAGE_SHIFT) - (1U << WEFT_MIN_PAGE_SHIFT),
            .vendor_id = info.vendor_id,
            .vendor_part_id = pci_device_id(device.adapter),
            .max_qp = info.max_qps - WEFT_FIRST_QPN,
            .max_qp_wr = 1U << info.max_log_wq_depth,
            .device_cap_flags = static_cast<uint32_t>(device_capabilities),
            .max_sge = WEFT_MAX_SGE,
            .max_sge_rd = WEFT_MAX_SGE,
            .max_cq = info.max_cqs,
            .max_cqe = 1U << info.max_log_cq_depth,
            .max_mr = info.max_keys - 2,
            .max_pd = kernel::Device::most_domains,
            .max_qp_rd_atom = info.max_read_depth,
            .max_res_rd_atom = info.max_read_depth * info.max_qps,
            .max_qp_init_rd_atom = info.max_read_depth,
            .atomic_cap = atomic_within_hca,
            .max_mw = info.max_keys - 2,
            .max_mcast_grp = info.max_multicast_groups,
            .max_mcast_qp_attach = info.max_multicast_qps,
            .max_total_mcast_qp_attach = info.max_multicast_groups * info.max_multicast_qps,
            .max_ah = kernel::Device::most_domains,
            .max_srq = info.max_srqs,
            .max_srq_wr = 1U << info.max_log_wq_depth,
            .max_srq_sge = WEFT_MAX_SGE,
            .max_pkeys = info.pkeys,
            .local_ca_ack_delay = info.ack_delay,
            .phys_port_cnt = info.ports};
}

ib_uverbs_gid_entry gid_entry(const kernel::Port& port, uint32_t index) {
    using boost::endian::native_to_big;
    return {.gid = {native_to_big(port.gid(index).prefix), native_to_big(port.gid(index).id)},
            .gid_index = index,
            .port_num = port.number,
            .gid_type = port.ethernet ? IB_UVERBS_GID_TYPE_ROCE_V2 : IB_UVERBS_GID_TYPE_IB,
            .netdev_ifindex = port.ethernet ? port.ethernet->settings().index : 0};
}

} // namespace

void get_context(Context& context, const Request& request) {
    context.start(request.call);
    query_context(context, request);
}

void query_context(Context& context, const Request& request) {
    (void)context.number();
    request.out(UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, completion_vectors);
    request.out(UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT,
                uint64_t{IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS});
}

void alloc_async_file(Context& context, const Request& request) {
    context.open_async_file(request);
}

/// The older command's response is the start of the newer one's.
void query_device(Context& context, const Request& request) {
    // The bits of enum ibv_odp_transport_cap_bits and of enum ibv_odp_general_caps.
    constexpr uint32_t paged_messages = 0b100011;
    constexpr uint32_t paged_everything = 0b111111;
    constexpr uint64_t paged_and_implicit = 0b11;
    request.respond(ib_uverbs_ex_query_device_resp{
        .base = limits_of(context.device),
        .response_length = static_cast<uint32_t>(
            std::min(sizeof(ib_uverbs_ex_query_device_resp), request.size(UVERBS_ATTR_CORE_OUT))),
        .odp_caps = {paged_and_implicit, {paged_everything, 0, paged_messages}},
        .timestamp_mask = UINT64_MAX,
        .hca_core_clock = 1'000'000, // kHz
        .device_cap_flags_ex = device_capabilities,
        .cq_moderation_caps = {UINT16_MAX, UINT16_MAX},
        .max_dm_size = hca::limits::own_memory,
        .xrc_odp_caps = paged_everything});
    request.out(
        UVERBS_ATTR_UHW_OUT,
        weft_query_device_resp{static_cast<uint64_t>(context.device.scheduler.now().count()),
                               kernel::Device::null_key});
}

void query_port(Context& context, const Request& request) {
    constexpr uint32_t ip_based_gids = 1 << 26;
    constexpr uint16_t ndr = 1 << 7;
    const kernel::Port& port = context.card.port(request.value(UVERBS_ATTR_QUERY_PORT_PORT_NUM));
    const auto info = context.device.command<weft_port_info>(WEFT_CMD_QUERY_PORT, port.number);
    ib_uverbs_query_port_resp_ex result{
        .legacy_resp = {.port_cap_flags = info.capability_mask,
                        .max_msg_sz = context.device.info.max_message,
                        .bad_pkey_cntr = info.pkey_violations,
                        .qkey_viol_cntr = info.qkey_violations,
                        .gid_tbl_len = port.gid_count(),
                        .pkey_tbl_len = context.device.info.pkeys,
                        .lid = info.lid,
                        .sm_lid = info.sm_lid,
                        .state = info.state,
                        .max_mtu = info.max_mtu,
                        .active_mtu = info.active_mtu,
                        .lmc = info.lmc,
                        .max_vl_num = info.vl_cap,
                        .sm_sl = info.sm_sl,
                        .subnet_timeout = info.subnet_timeout,
                        .active_width = info.width,
                        .active_speed = static_cast<uint8_t>(std::min<uint16_t>(info.speed, ndr)),
                        .phys_state = info.physical_state,
                        .link_layer = static_cast<uint8_t>(port.ethernet ? 2 : 1)},
        .port_cap_flags2 = info.capability_mask2,
        .active_speed_ex = info.speed};
    if (port.ethernet) {
        result.legacy_resp.port_cap_flags =
            wire::is_connection_management_supported | ip_based_gids;
        result.legacy_resp.pkey_tbl_len = 1;
        result.legacy_resp.flags = IB_UVERBS_QPF_GRH_REQUIRED;
        result.port_cap_flags2 = 0;
    }
    request.out(UVERBS_ATTR_QUERY_PORT_RESP, result);
}

void query_gid_entry(Context& context, const Request& request) {
    const kernel::Port& port = context.card.port(request.value(UVERBS_ATTR_QUERY_GID_ENTRY_PORT));
    const uint64_t index = request.value(UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX);
    require(index < port.gid_count() && request.flags(UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS) == 0);
    require(port.gid(index) != Gid{}, ENODATA);
    request.out(UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, gid_entry(port, index));
}

void query_gid_table(Context& context, const Request& request) {
    const uint64_t size = request.value(UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE);
    const size_t room = request.size(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES);
    require(size != 0 && size <= room && request.flags(UVERBS_ATTR_QUERY_GID_TABLE_FLAGS) == 0);
    std::vector<std::byte> table;
    for (const kernel::Port& port : context.card.hca->ports) {
        for (uint32_t index = 0; index < port.gid_count(); ++index) {
            if (port.gid(index) != Gid{}) {
                const ib_uverbs_gid_entry entry = gid_entry(port, index);
                table.resize(table.size() + size);
                std::memcpy(&table[table.size() - size], &entry, std::min(size, sizeof entry));
            }
        }
    }
    require(table.size() <= room);
    request.out(UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES, std::span<const std::byte>{table});
    request.out(UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, uint64_t{table.size() / size});
}

} // namespace weft::native
