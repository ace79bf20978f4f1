// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Rings, completion queues and shared receive queues.
#include "native/verbs/verbs.hpp"

namespace weft::native {
namespace {

Range range_of(const weft_user_ring& given, uint32_t depth, uint8_t log_stride) {
    require(std::ranges::count(given.reserved, 0) == std::ssize(given.reserved), EOPNOTSUPP);
    require(given.log_depth == weft_log2(depth, 1) && given.log_stride == log_stride &&
            given.addr % page_size() == 0);
    require(given.addr != 0, EFAULT);
    return Range{given.addr,
                 (uint64_t{1} << (given.log_depth + log_stride)) + sizeof(weft_queue_record)}
        .pages();
}

std::unique_ptr<Ring> make_cq_ring(const Context& context, Call& call, const weft_user_ring& given,
                                   uint32_t depth) {
    require(depth != 0 && depth <= 1U << context.device.info.max_log_cq_depth);
    return std::make_unique<Ring>(context.arena(), call, given, depth,
                                  std::countr_zero(sizeof(weft_cqe)));
}

} // namespace

Ring::Ring(Arena& arena, Call& call, const weft_user_ring& given, uint32_t depth,
           uint8_t log_stride)
    : layout_{.cookie = given.cookie, .log_depth = given.log_depth, .log_stride = log_stride},
      range_(range_of(given, depth, log_stride)), block_(arena, range_.size),
      pin_(call.process, range_, Pin::ring) {
    (void)call.process->get<uint8_t>(range_.start);
    (void)call.process->get<uint8_t>(range_.end() - 1);
    layout_.pages = {.root = reinterpret_cast<uintptr_t>(block_.bytes().data()),
                     .page_shift = WEFT_MIN_PAGE_SHIFT};
    call.descriptor = arena.file().duplicate();
    call.errands.push_back({WEFT_ERRAND_SHARE, range_.start, range_.size, block_.offset()});
}

void Ring::unshare(Call& call) const {
    if (&pin_.process() == call.process.get() && pin_.is_in_place()) {
        call.errands.push_back({WEFT_ERRAND_UNSHARE, range_.start, range_.size});
    }
}

std::unique_ptr<Ring> make_receive_ring(const Context& context, Call& call,
                                        const weft_user_ring& given, uint32_t depth,
                                        uint32_t sges) {
    require(depth <= 1U << context.device.info.max_log_wq_depth && sges <= WEFT_MAX_SGE);
    return std::make_unique<Ring>(context.arena(), call, given, depth, weft_recv_log_stride(sges));
}

uint32_t receive_sges(const Ring& ring) {
    return weft_sge_room(ring.log_stride(), sizeof(weft_recv_wqe));
}

void create_comp_channel(Context& context, const Request& request) {
    require(request.size(UVERBS_ATTR_CORE_OUT) >= sizeof(uint32_t), ENOSPC);
    context.commons.files.open(request.call, std::make_shared<EventFile>(EventFile::completions));
    request.call.errands.push_back(
        {WEFT_ERRAND_STORE_FD, request.value(UVERBS_ATTR_CORE_OUT), sizeof(uint32_t)});
}

void create_cq(Context& context, const Request& request) {
    const auto element = request.in<uint64_t>(UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
    // Every completion has a timestamp, asked for or not.
    require((request.flags(UVERBS_ATTR_CREATE_CQ_FLAGS) &
             ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION) == 0,
            EOPNOTSUPP);
    require(request.in<uint32_t>(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR) < completion_vectors);
    const auto cq = std::make_shared<Cq>(context.device);
    cq->errors = {context.async_file(request, UVERBS_ATTR_CREATE_CQ_EVENT_FD), element};
    if (request.has(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL)) {
        cq->completions = {
            context.event_file(request, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, EventFile::completions),
            element};
    }
    cq->ring =
        make_cq_ring(context, request.call, request.in<weft_create_cq_req>(UVERBS_ATTR_UHW_IN).ring,
                     request.in<uint32_t>(UVERBS_ATTR_CREATE_CQ_CQE));
    cq->object.on_event = [&own = *cq](weft_event_type event) {
        (event == WEFT_EVENT_CQ_COMPLETION ? own.completions : own.errors).raise();
    };
    const weft_create_cq created = cq->object.command(
        WEFT_CMD_CREATE_CQ, weft_create_cq{cq->ring->layout(), context.number()});
    request.out(UVERBS_ATTR_CREATE_CQ_RESP_CQE, cq->ring->depth());
    request.out(UVERBS_ATTR_UHW_OUT, weft_create_cq_resp{created.bell});
    context.add(request, cq);
}

void Cq::retire(const Request& request) {
    request.out(UVERBS_ATTR_DESTROY_CQ_RESP, ib_uverbs_destroy_cq_resp{});
    request.out(UVERBS_ATTR_DESTROY_CQ_RESP,
                ib_uverbs_destroy_cq_resp{completions.close(), errors.close()});
    ring->unshare(request.call);
}

void resize_cq(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_resize_cq>();
    const auto cq = context.find<Cq>(command.cq_handle);
    std::unique_ptr<Ring> ring =
        make_cq_ring(context, request.call, request.in<weft_resize_cq_req>(UVERBS_ATTR_UHW_IN).ring,
                     command.cqe);
    request.respond(ib_uverbs_resize_cq_resp{ring->depth()});
    cq->object.command(WEFT_CMD_RESIZE_CQ, weft_create_cq{ring->layout()});
    std::exchange(cq->ring, std::move(ring))->unshare(request.call);
}

void modify_cq(Context& context, const Request& request) {
    const auto command = request.command<ib_uverbs_ex_modify_cq>();
    require(command.attr_mask != 0 && command.reserved == 0);
    require(command.attr_mask == 1, EOPNOTSUPP); // IBV_CQ_ATTR_MODERATE
    context.find<Cq>(command.cq_handle)
        ->object.command(WEFT_CMD_MODERATE_CQ,
                         weft_moderate_cq{command.attr.cq_count, command.attr.cq_period});
}

void create_srq(Context& context, const Request& request) {
    const uint64_t type = request.value(UVERBS_ATTR_CREATE_SRQ_TYPE);
    const auto depth = request.in<uint32_t>(UVERBS_ATTR_CREATE_SRQ_MAX_WR);
    require(type == IB_UVERBS_SRQT_BASIC || type == IB_UVERBS_SRQT_XRC, EOPNOTSUPP);
    require(depth != 0);
    const auto pd = context.find<Pd>(request.value(UVERBS_ATTR_CREATE_SRQ_PD_HANDLE));
    const auto srq = std::make_shared<Srq>(context.device);
    srq->used = {pd};
    srq->ring = make_receive_ring(context, request.call,
                                  request.in<weft_create_srq_req>(UVERBS_ATTR_UHW_IN).ring, depth,
                                  request.in<uint32_t>(UVERBS_ATTR_CREATE_SRQ_MAX_SGE));
    weft_create_srq command{.ring = srq->ring->layout(), .pd = pd->domain.id()};
    if (type == IB_UVERBS_SRQT_XRC) {
        const auto xrcd =
            context.find<XrcdHandle>(request.value(UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE));
        const auto cq = context.find<Cq>(request.value(UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE));
        srq->used = {pd, xrcd, cq};
        srq->is_xrc = true;
        command = {command.ring, command.pd, WEFT_SRQ_XRC, xrcd->xrcd->domain.id(),
                   cq->object.id()};
    }
    srq->events = {context.async_file(request, UVERBS_ATTR_CREATE_SRQ_EVENT_FD),
                   request.in<uint64_t>(UVERBS_ATTR_CREATE_SRQ_USER_HANDLE)};
    srq->object.on_event = [&own = *srq](weft_event_type event) {
        own.events.raise(verbs_event(event));
    };
    srq->object.command(WEFT_CMD_CREATE_SRQ, command);
    request.out(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, srq->ring->depth());
    request.out(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, receive_sges(*srq->ring));
    request.out(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, srq->object.id());
    request.out(UVERBS_ATTR_UHW_OUT, weft_create_srq_resp{srq->object.id()});
    context.add(request, srq);
}

void Srq::retire(const Request& request) {
    request.out(UVERBS_ATTR_DESTROY_SRQ_RESP, uint32_t{});
    request.out(UVERBS_ATTR_DESTROY_SRQ_RESP, events.close());
    ring->unshare(request.call);
}

void modify_srq(Context& context, const Request& request) {
    enum Change : uint8_t { depth = 1 << 0, limit = 1 << 1 };
    const auto command = request.command<ib_uverbs_modify_srq>();
    const auto srq = context.find<Srq>(command.srq_handle);
    require(command.attr_mask < 2 * limit, EOPNOTSUPP);
    if ((command.attr_mask & depth) != 0) {
        require((command.attr_mask & limit) == 0 || command.srq_limit <= command.max_wr);
        std::unique_ptr<Ring> ring = make_receive_ring(
            context, request.call, request.in<weft_modify_srq_req>(UVERBS_ATTR_UHW_IN).ring,
            command.max_wr, receive_sges(*srq->ring));
        ring->copy_from_process();
        srq->object.command(WEFT_CMD_RESIZE_SRQ, weft_create_srq{ring->layout()});
        std::exchange(srq->ring, std::move(ring))->unshare(request.call);
    }
    if ((command.attr_mask & limit) != 0) {
        srq->object.command(WEFT_CMD_ARM_SRQ, weft_srq_limit{command.srq_limit});
    }
}

void query_srq(Context& context, const Request& request) {
    const auto srq = context.find<Srq>(request.command<ib_uverbs_query_srq>().srq_handle);
    request.respond(
        ib_uverbs_query_srq_resp{srq->ring->depth(), receive_sges(*srq->ring),
                                 srq->object.command<weft_srq_limit>(WEFT_CMD_QUERY_SRQ).limit});
}

} // namespace weft::native
