// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The verbs that carry address vectors: making an address handle, and setting and reading a QP's
// attributes.
#include "hca/addresses.hpp"
#include "native/verbs/verbs.hpp"

namespace weft::native {
namespace {

/// IBV_QP_CUR_STATE. The mask's other bits are those of enum weft_qp_attr_mask.
constexpr uint32_t current_state = 1 << 1;

/// The attributes that a change of state must and may have, as the specification lists them.
struct Transition {
    weft_qp_state from;
    weft_qp_state to;
    uint32_t required;
    uint32_t optional;
};

constexpr uint32_t place =
    WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_PORT | WEFT_ATTR_ACCESS | WEFT_ATTR_QKEY;
constexpr uint32_t of_responder = WEFT_ATTR_RESPONDER_DEPTH | WEFT_ATTR_RNR_TIMER;
constexpr uint32_t of_requester =
    WEFT_ATTR_READ_DEPTH | WEFT_ATTR_RETRY_COUNT | WEFT_ATTR_RNR_RETRY;
constexpr uint32_t of_peer =
    WEFT_ATTR_PATH | WEFT_ATTR_MTU | WEFT_ATTR_REMOTE_QPN | WEFT_ATTR_RECV_PSN;
constexpr uint32_t of_migration = WEFT_ATTR_ALTERNATE | WEFT_ATTR_MIGRATION;
constexpr uint32_t while_running =
    current_state | WEFT_ATTR_ACCESS | WEFT_ATTR_QKEY | of_migration | WEFT_ATTR_RNR_TIMER;

constexpr auto transitions = std::to_array<Transition>({
    {WEFT_QPS_RESET, WEFT_QPS_INIT, place, 0},
    {WEFT_QPS_INIT, WEFT_QPS_INIT, 0, place},
    {WEFT_QPS_INIT, WEFT_QPS_RTR, of_peer | of_responder,
     (place & ~WEFT_ATTR_PORT) | WEFT_ATTR_ALTERNATE},
    {WEFT_QPS_RTR, WEFT_QPS_RTS, WEFT_ATTR_SEND_PSN | WEFT_ATTR_TIMEOUT | of_requester,
     while_running},
    {WEFT_QPS_RTS, WEFT_QPS_RTS, 0, while_running},
    {WEFT_QPS_RTS, WEFT_QPS_SQD, 0, WEFT_ATTR_NOTIFY_DRAINED},
    {WEFT_QPS_SQD, WEFT_QPS_RTS, 0, while_running},
    {WEFT_QPS_SQD, WEFT_QPS_SQD, 0,
     place | WEFT_ATTR_PATH | WEFT_ATTR_TIMEOUT | of_requester | of_responder | of_migration},
    {WEFT_QPS_SQE, WEFT_QPS_RTS, 0, current_state | WEFT_ATTR_ACCESS | WEFT_ATTR_QKEY},
});

/// The attributes that mean nothing to a type of QP.
uint32_t meaningless_to(uint8_t type) {
    constexpr uint32_t of_reliability = of_requester | of_responder | WEFT_ATTR_TIMEOUT;
    switch (type) {
    case WEFT_QP_UD:
        return of_reliability | of_peer | of_migration | WEFT_ATTR_ACCESS;
    case WEFT_QP_UC:
        return WEFT_ATTR_QKEY | of_reliability;
    case WEFT_QP_XRC_INITIATOR:
        return WEFT_ATTR_QKEY | of_responder;
    case WEFT_QP_XRC_TARGET:
        return WEFT_ATTR_QKEY | of_requester;
    default:
        return WEFT_ATTR_QKEY;
    }
}

bool is_allowed(unsigned from, unsigned to, uint8_t type, uint32_t mask) {
    mask &= ~WEFT_ATTR_STATE;
    if (to == WEFT_QPS_RESET || to == WEFT_QPS_ERROR) {
        return mask == 0 && (to == WEFT_QPS_RESET || from != WEFT_QPS_RESET);
    }
    return std::ranges::any_of(transitions, [&](const Transition& each) {
        const uint32_t required = each.required & ~meaningless_to(type);
        return each.from == from && each.to == to && (mask & required) == required &&
               (mask & (meaningless_to(type) | ~(required | each.optional))) == 0;
    });
}

/// On Ethernet the call may have to wait for ARP.
weft_address address_of(const Context& context, Call& call, const ib_uverbs_qp_dest& given) {
    const kernel::Port& port = context.card.port(given.port_num);
    weft_address address{.dlid = given.dlid,
                         .sl = given.sl,
                         .path_bits = given.src_path_bits,
                         .port = given.port_num,
                         .static_rate = given.static_rate};
    require(given.sl < 16 && (given.is_global != 0 || !port.ethernet));
    if (given.is_global == 0) {
        return address;
    }
    require(given.sgid_index < port.gid_count());
    require(port.gid(given.sgid_index) != Gid{}, ENODATA);
    address.flags = WEFT_ADDRESS_GRH;
    address.gid_index = given.sgid_index;
    address.flow_label = given.flow_label;
    address.traffic_class = given.traffic_class;
    address.hop_limit = given.hop_limit;
    std::ranges::copy(given.dgid, address.dgid);
    if (port.ethernet) {
        require(hca::load_gid(given.dgid) != Gid{});
        const std::optional<Mac> mac = port.ethernet->mac_for(hca::load_gid(given.dgid));
        if (!mac) {
            call.wait_up_to(std::chrono::seconds{1});
            fail(ETIMEDOUT);
        }
        hca::store_mac(address.dmac, *mac);
    }
    return address;
}

ib_uverbs_qp_dest dest_of(const ib_uverbs_ah_attr& given) {
    ib_uverbs_qp_dest result{.flow_label = given.grh.flow_label,
                             .dlid = given.dlid,
                             .sgid_index = given.grh.sgid_index,
                             .hop_limit = given.grh.hop_limit,
                             .traffic_class = given.grh.traffic_class,
                             .sl = given.sl,
                             .src_path_bits = given.src_path_bits,
                             .static_rate = given.static_rate,
                             .is_global = given.is_global,
                             .port_num = given.port_num};
    std::ranges::copy(given.grh.dgid, result.dgid);
    return result;
}

} // namespace

ib_uverbs_ah_attr ah_attr_of(const weft_address& address) {
    ib_uverbs_ah_attr result{.dlid = address.dlid,
                             .sl = address.sl,
                             .src_path_bits = address.path_bits,
                             .static_rate = address.static_rate,
                             .is_global = static_cast<uint8_t>(address.flags & WEFT_ADDRESS_GRH),
                             .port_num = address.port};
    if (result.is_global != 0) {
        result.grh = {.flow_label = address.flow_label,
                      .sgid_index = address.gid_index,
                      .hop_limit = address.hop_limit,
                      .traffic_class = address.traffic_class};
        std::ranges::copy(address.dgid, result.grh.dgid);
    }
    return result;
}

/// The HCA has no such object, since each work request carries its address.
void create_ah(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_create_ah>();
    const auto ah = std::make_shared<Ah>();
    ah->pd = context.find<Pd>(command.pd_handle);
    weft_create_ah_resp own{};
    std::ranges::copy(address_of(context, request.call, dest_of(command.attr)).dmac, own.dmac);
    request.out(UVERBS_ATTR_UHW_OUT, own);
    request.respond(context.next_handle());
    context.add(ah);
}

/// Linux lets a program set an XRC QP as it would an RC one.
void modify_qp(Context& context, const Request& request) {
    const auto given = request.command<ib_uverbs_modify_qp>();
    SharedQp& qp = *context.find<Qp>(given.qp_handle)->shared;
    const uint8_t type = qp.created.type;
    const uint32_t mask =
        given.attr_mask &
        ~(type >= WEFT_QP_XRC_INITIATOR ? meaningless_to(type) & ~WEFT_ATTR_QKEY : 0);
    const uint8_t from =
        (mask & current_state) != 0 ? given.cur_qp_state : static_cast<uint8_t>(qp.state);
    const uint8_t to = (mask & WEFT_ATTR_STATE) != 0 ? given.qp_state : from;
    require(is_allowed(from, to, type, mask));
    weft_qp_attr change{.mask = mask & WEFT_ATTR_ALL,
                        .access = given.qp_access_flags,
                        .qkey = given.qkey,
                        .remote_qpn = given.dest_qp_num,
                        .send_psn = given.sq_psn,
                        .recv_psn = given.rq_psn,
                        .state = given.qp_state,
                        .mtu = given.path_mtu,
                        .timeout = given.timeout,
                        .alternate_timeout = given.alt_timeout,
                        .retry_count = given.retry_cnt,
                        .rnr_retry = given.rnr_retry,
                        .rnr_timer = given.min_rnr_timer,
                        .read_depth = given.max_rd_atomic,
                        .responder_depth = given.max_dest_rd_atomic,
                        .migration = given.path_mig_state,
                        .notify_drained = given.en_sqd_async_notify};
    if ((mask & WEFT_ATTR_PATH) != 0) {
        change.path = address_of(context, request.call, given.dest);
    }
    if ((mask & WEFT_ATTR_ALTERNATE) != 0) {
        require(given.alt_port_num == given.alt_dest.port_num);
        change.alternate = address_of(context, request.call, given.alt_dest);
    }
    change.path.port = given.port_num;
    change.path.pkey_index = given.pkey_index;
    change.alternate.pkey_index = given.alt_pkey_index;
    qp.object.command(WEFT_CMD_MODIFY_QP, change);
    if ((mask & WEFT_ATTR_STATE) != 0) {
        qp.state = static_cast<weft_qp_state>(to);
    }
}

void query_qp(Context& context, const Request& request) {
    const SharedQp& qp = *context.find<Qp>(request.command<ib_uverbs_query_qp>().qp_handle)->shared;
    const auto now = qp.object.command<weft_qp_attr>(WEFT_CMD_QUERY_QP);
    const ib_uverbs_qp_cap room = qp.capacities();
    request.respond(ib_uverbs_query_qp_resp{
        .dest = dest_of(ah_attr_of(now.path)),
        .alt_dest = dest_of(ah_attr_of(now.alternate)),
        .max_send_wr = room.max_send_wr,
        .max_recv_wr = room.max_recv_wr,
        .max_send_sge = room.max_send_sge,
        .max_recv_sge = room.max_recv_sge,
        .max_inline_data = room.max_inline_data,
        .qkey = now.qkey,
        .rq_psn = now.recv_psn,
        .sq_psn = now.send_psn,
        .dest_qp_num = now.remote_qpn,
        .qp_access_flags = now.access,
        .pkey_index = now.path.pkey_index,
        .alt_pkey_index = now.alternate.pkey_index,
        .qp_state = now.state,
        .cur_qp_state = now.state,
        .path_mtu = now.mtu,
        .path_mig_state = now.migration,
        .sq_draining = now.draining,
        .max_rd_atomic = now.read_depth,
        .max_dest_rd_atomic = now.responder_depth,
        .min_rnr_timer = now.rnr_timer,
        .port_num = now.path.port,
        .timeout = now.timeout,
        .retry_cnt = now.retry_count,
        .rnr_retry = now.rnr_retry,
        .alt_port_num = now.alternate.port,
        .alt_timeout = now.alternate_timeout,
        .sq_sig_all = static_cast<uint8_t>(qp.created.flags & WEFT_QP_SIGNAL_ALL)});
}

} // namespace weft::native
