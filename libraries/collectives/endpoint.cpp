// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "endpoint.hpp"

#include <poll.h>
#include <system_error>
#include <utility>

namespace weft::collectives {
namespace {

void check(int error) {
    if (error != 0) {
        throw std::system_error{error, std::generic_category()};
    }
}

template <class T> auto own(T* made, int (*destroy)(T*)) {
    check(made == nullptr ? std::max(errno, 1) : 0);
    return std::unique_ptr<T, int (*)(T*)>{made, destroy};
}

void modify(ibv_qp* qp, ibv_qp_attr attr, ibv_qp_state state, int mask = 0) {
    attr.qp_state = state;
    check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
}

} // namespace

Endpoint::Endpoint(const weft_group_attr& attr)
    : attr_(attr), pd_(own(ibv_alloc_pd(attr.context), ibv_dealloc_pd)),
      mr_(own(ibv_reg_mr(pd_.get(), buffers_.data(), buffers_.size(), IBV_ACCESS_LOCAL_WRITE),
              ibv_dereg_mr)),
      channel_(own(ibv_create_comp_channel(attr.context), ibv_destroy_comp_channel)),
      cq_(own(ibv_create_cq(attr.context, 2 * depth, nullptr, channel_.get(), 0), ibv_destroy_cq)),
      to_manager_(make_handle(Lid::permissive)), qp_(make_qp(IBV_QPT_UD, depth)),
      pulse_(make_qp(IBV_QPT_RC, 1)) {
    const ibv_qp_attr place{.qkey = raw(wire::reduction::qkey),
                            .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                            .pkey_index = attr.pkey_index,
                            .port_num = way_to(Lid::none).port_num};
    modify(pulse_.get(), place, IBV_QPS_INIT,
           IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    modify(qp_.get(), place, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    modify(qp_.get(), {}, IBV_QPS_RTR);
    modify(qp_.get(), {}, IBV_QPS_RTS, IBV_QP_SQ_PSN);
    for (unsigned index = 0; index < depth; ++index) {
        post_receive(index);
    }
}

Endpoint::Owned<ibv_qp> Endpoint::make_qp(ibv_qp_type type, unsigned requests) const {
    ibv_qp_init_attr wanted{.send_cq = cq_.get(),
                            .recv_cq = cq_.get(),
                            .cap = {requests, requests, 1, 1},
                            .qp_type = type,
                            .sq_sig_all = 1};
    return own(ibv_create_qp(pd_.get(), &wanted), ibv_destroy_qp);
}

ibv_ah_attr Endpoint::way_to(Lid lid) const {
    return {.dlid = raw(lid), .sl = attr_.sl, .port_num = std::max<uint8_t>(attr_.port, 1)};
}

Endpoint::Owned<ibv_ah> Endpoint::make_handle(Lid lid) const {
    ibv_ah_attr way = way_to(lid);
    return own(ibv_create_ah(pd_.get(), &way), ibv_destroy_ah);
}

void Endpoint::connect(Address tree) {
    to_tree_ = make_handle(tree.lid);
    peer_ = tree.qp;
    modify(pulse_.get(),
           {.path_mtu = IBV_MTU_256, .dest_qp_num = raw(tree.qp), .ah_attr = way_to(tree.lid)},
           IBV_QPS_RTR,
           IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
}

void Endpoint::post_receive(uint64_t index) {
    ibv_sge place{reinterpret_cast<uintptr_t>(buffer(index)), buffer_size, mr_->lkey};
    ibv_recv_wr request{.wr_id = index, .sg_list = &place, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;
    check(ibv_post_recv(qp_.get(), &request, &refused));
}

void Endpoint::send(Tag tag, std::span<const std::byte> data) {
    if (sent_ - completed_ == depth) {
        return;
    }
    std::byte* copy = buffer(depth + (sent_++ % depth));
    std::ranges::copy(data, copy);
    ibv_sge place{reinterpret_cast<uintptr_t>(copy), static_cast<uint32_t>(data.size()), mr_->lkey};
    ibv_send_wr request{
        .sg_list = &place, .num_sge = data.empty() ? 0 : 1, .opcode = IBV_WR_SEND_WITH_IMM};
    request.imm_data = htobe32(tag.get(Tag::all));
    request.wr.ud = {to_tree_ ? to_tree_.get() : to_manager_.get(), raw(peer_),
                     raw(wire::reduction::qkey)};
    ibv_send_wr* refused = nullptr;
    check(ibv_post_send(qp_.get(), &request, &refused));
}

bool Endpoint::poll(const Receive& receive) {
    std::array<ibv_wc, 32> completions;
    const int count = ibv_poll_cq(cq_.get(), completions.size(), completions.data());
    check(count < 0 ? EIO : 0);
    for (const ibv_wc& each : std::span{completions}.first(count)) {
        check(each.status != IBV_WC_SUCCESS ? EIO : 0);
        if (each.opcode != IBV_WC_RECV) {
            ++completed_;
            continue;
        }
        if ((each.wc_flags & IBV_WC_WITH_IMM) != 0) {
            receive({Lid{each.slid}, Qpn{each.src_qp}}, Tag::from(be32toh(each.imm_data)),
                    std::span{buffer(each.wr_id), each.byte_len}.subspan(sizeof(ibv_grh)));
        }
        post_receive(each.wr_id);
    }
    return count != 0;
}

/// The first call only arms the CQ, since something may have completed just before.
void Endpoint::sleep(std::chrono::milliseconds longest) {
    if (!std::exchange(is_armed_, true)) {
        check(ibv_req_notify_cq(cq_.get(), 0));
        return;
    }
    pollfd readable{.fd = channel_->fd, .events = POLLIN};
    ibv_cq* cq = nullptr;
    void* unused = nullptr;
    if (::poll(&readable, 1, static_cast<int>(longest.count())) == 1) {
        check(ibv_get_cq_event(channel_.get(), &cq, &unused) != 0 ? EIO : 0);
        ibv_ack_cq_events(cq, 1);
        is_armed_ = false;
    }
}

} // namespace weft::collectives
