// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Making and destroying queue pairs, and their multicast groups.
#include "hca/addresses.hpp"
#include "native/verbs/verbs.hpp"

namespace weft::native {
namespace {

void add_send_queue(const Context& context, const Request& request, SharedQp& qp,
                    const ib_uverbs_qp_cap& wanted, const weft_user_ring& given) {
    require(wanted.max_send_wr <= 1U << context.device.info.max_log_wq_depth &&
            wanted.max_send_sge <= WEFT_MAX_SGE && wanted.max_inline_data <= WEFT_MAX_INLINE);
    const auto pd = context.find<Pd>(request.value(UVERBS_ATTR_CREATE_QP_PD_HANDLE));
    const auto cq = context.find<Cq>(request.value(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE));
    qp.used = {pd, cq};
    qp.sends =
        std::make_unique<Ring>(context.arena(), request.call, given, wanted.max_send_wr,
                               weft_send_log_stride(qp.created.type == WEFT_QP_UD ? 1 : 0,
                                                    wanted.max_send_sge, wanted.max_inline_data));
    qp.created.send_ring = qp.sends->layout();
    qp.created.context = context.number();
    qp.created.pd = pd->domain.id();
    qp.created.send_cq = cq->object.id();
}

void add_receive_queue(const Context& context, const Request& request, SharedQp& qp,
                       const ib_uverbs_qp_cap& wanted, const weft_user_ring& given) {
    const auto cq = context.find<Cq>(request.value(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE));
    qp.used.push_back(cq);
    qp.created.recv_cq = cq->object.id();
    if (request.has(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE)) {
        const auto srq = context.find<Srq>(request.value(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE));
        require(!srq->is_xrc);
        qp.used.push_back(srq);
        qp.created.srq = srq->object.id();
        qp.created.flags |= WEFT_QP_USE_SRQ;
    } else {
        qp.receives = make_receive_ring(context, request.call, given, wanted.max_recv_wr,
                                        wanted.max_recv_sge);
        qp.created.recv_ring = qp.receives->layout();
    }
}

} // namespace

weft_qp_type qp_type_of(uint64_t type) {
    switch (type) {
    case IB_UVERBS_QPT_RC:
        return WEFT_QP_RC;
    case IB_UVERBS_QPT_UC:
        return WEFT_QP_UC;
    case IB_UVERBS_QPT_UD:
        return WEFT_QP_UD;
    case IB_UVERBS_QPT_XRC_INI:
        return WEFT_QP_XRC_INITIATOR;
    case IB_UVERBS_QPT_XRC_TGT:
        return WEFT_QP_XRC_TARGET;
    default:
        fail(EOPNOTSUPP);
    }
}

SharedQp::SharedQp(kernel::Device& device) : object(device, Object::qp) {
    object.on_event = [this](weft_event_type event) {
        for (Qp& each : handles) {
            each.events.raise(verbs_event(event));
        }
    };
}

SharedQp::~SharedQp() {
    for (const Gid group : groups) {
        object.change_group(WEFT_CMD_DETACH_MULTICAST, group);
    }
    if (xrcd) {
        xrcd->targets.erase(object.id());
    }
}

ib_uverbs_qp_cap SharedQp::capacities() const {
    ib_uverbs_qp_cap result{};
    if (sends) {
        const uint32_t header = weft_send_header_size(created.type == WEFT_QP_UD ? 1 : 0);
        result.max_send_wr = sends->depth();
        result.max_send_sge = weft_sge_room(sends->log_stride(), header);
        result.max_inline_data = weft_inline_room(sends->log_stride(), header);
    }
    if (receives) {
        result.max_recv_wr = receives->depth();
        result.max_recv_sge = receive_sges(*receives);
    }
    return result;
}

void create_qp(Context& context, const Request& request) {
    constexpr uint32_t known_flags =
        IB_UVERBS_QP_CREATE_SQ_SIG_ALL | IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
    const weft_qp_type type = qp_type_of(request.value(UVERBS_ATTR_CREATE_QP_TYPE));
    const uint32_t flags = request.flags(UVERBS_ATTR_CREATE_QP_FLAGS);
    require((flags & ~known_flags) == 0 && !request.has(UVERBS_ATTR_CREATE_QP_SOURCE_QPN),
            EOPNOTSUPP);
    const auto wanted = request.in<ib_uverbs_qp_cap>(UVERBS_ATTR_CREATE_QP_CAP);
    const auto handle = std::make_shared<Qp>(
        std::make_shared<SharedQp>(context.device),
        EventSource{context.async_file(request, UVERBS_ATTR_CREATE_QP_EVENT_FD),
                    request.in<uint64_t>(UVERBS_ATTR_CREATE_QP_USER_HANDLE)});
    SharedQp& qp = *handle->shared;
    qp.created.type = type;
    qp.created.flags |= type == WEFT_QP_UD ? WEFT_QP_CHECK_IP_CSUM : 0;
    qp.created.flags |= (flags & IB_UVERBS_QP_CREATE_SQ_SIG_ALL) != 0 ? WEFT_QP_SIGNAL_ALL : 0;
    qp.created.flags |= (flags & IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK) != 0
                            ? WEFT_QP_NO_MULTICAST_LOOPBACK
                            : 0;
    if (type == WEFT_QP_XRC_TARGET) {
        const auto domain =
            context.find<XrcdHandle>(request.value(UVERBS_ATTR_CREATE_QP_XRCD_HANDLE));
        handle->xrcd = domain;
        qp.xrcd = domain->xrcd;
        qp.xrcd->targets[qp.object.id()] = handle->shared;
        qp.created.xrcd = qp.xrcd->domain.id();
    } else {
        const auto rings = request.in<weft_create_qp_req>(UVERBS_ATTR_UHW_IN);
        add_send_queue(context, request, qp, wanted, rings.send_ring);
        if (type != WEFT_QP_XRC_INITIATOR) {
            add_receive_queue(context, request, qp, wanted, rings.recv_ring);
        }
    }
    qp.created = qp.object.command(WEFT_CMD_CREATE_QP, qp.created);
    request.out(UVERBS_ATTR_CREATE_QP_RESP_CAP, qp.capacities());
    request.out(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, qp.object.id());
    request.out(UVERBS_ATTR_UHW_OUT, weft_create_qp_resp{qp.created.bell});
    context.add(request, handle);
}

/// The command's pd_handle is that of an XRC domain.
void open_qp(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_open_qp>();
    const auto domain = context.find<XrcdHandle>(command.pd_handle);
    const auto found = domain->xrcd->targets.find(command.qpn);
    require(command.qp_type == IB_UVERBS_QPT_XRC_TGT && found != domain->xrcd->targets.end());
    const auto handle = std::make_shared<Qp>(
        found->second.lock(), EventSource{context.async_file(request, {}), command.user_handle});
    handle->xrcd = domain;
    request.respond(ib_uverbs_create_qp_resp{context.next_handle(), command.qpn});
    context.add(handle);
}

void Qp::retire(const Request& request) {
    require(shared->groups.empty(), EBUSY);
    request.out(UVERBS_ATTR_DESTROY_QP_RESP, uint32_t{});
    request.out(UVERBS_ATTR_DESTROY_QP_RESP, events.close());
    for (const Ring* ring : {shared->sends.get(), shared->receives.get()}) {
        if (ring != nullptr) {
            ring->unshare(request.call);
        }
    }
}

void attach_mcast(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_attach_mcast>();
    SharedQp& qp = *context.find<Qp>(command.qp_handle)->shared;
    const Gid group = hca::load_gid(command.gid);
    const bool has_ethernet = context.device.info.ethernet_ports != 0;
    require((has_ethernet && kernel::is_ip_multicast(group)) ||
            (group.prefix >> 56 == 0xff && is_multicast(Lid{command.mlid})));
    if (!qp.groups.contains(group)) {
        const int error = qp.object.change_group(WEFT_CMD_ATTACH_MULTICAST, group);
        require(error == 0, error);
        qp.groups.insert(group);
    }
}

void detach_mcast(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_detach_mcast>();
    SharedQp& qp = *context.find<Qp>(command.qp_handle)->shared;
    require(qp.groups.erase(hca::load_gid(command.gid)) != 0);
    qp.object.change_group(WEFT_CMD_DETACH_MULTICAST, hca::load_gid(command.gid));
}

} // namespace weft::native
