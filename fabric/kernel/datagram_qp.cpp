// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/datagram_qp.hpp"

#include "hca/addresses.hpp"

namespace weft::kernel {
namespace {

uint32_t fixed_number(unsigned port, weft_qp_type type) {
    if (type == WEFT_QP_UD) {
        return Device::interface_qpn(port);
    }
    return hca::special_qp_number(port, type == WEFT_QP_GSI ? Qpn::gsi : Qpn::smi);
}

weft_sge sge_of(std::span<const std::byte> bytes) {
    return {reinterpret_cast<uintptr_t>(bytes.data()), static_cast<uint32_t>(bytes.size()),
            Device::own_key};
}

} // namespace

DatagramQp::DatagramQp(Device& device, unsigned port, weft_qp_type type, uint32_t longest,
                       std::function<void(const Arrival&)> receive, std::function<void()> drained)
    : device_(device), port_(port), type_(type), slot_size_(longest + wire::Grh::size),
      receive_(std::move(receive)), drained_(std::move(drained)),
      buffers_(size_t{slot_size_} * (receive_depth + send_depth)),
      qp_(device, Object::qp, fixed_number(port, type)) {
    for (const hosts::Buffer* each :
         {&std::as_const(buffers_), &sends_.page(), &receives_.page(), &completions_.page()}) {
        device.map(each->bytes());
    }
    cq_.command(WEFT_CMD_CREATE_CQ, weft_create_cq{completions_.layout()});
    cq_.on_event = [this](weft_event_type /*event*/) { take_completions(); };
    completions_.arm();
    qp_.command(WEFT_CMD_CREATE_QP,
                weft_create_qp{.send_ring = sends_.layout(),
                               .recv_ring = receives_.layout(),
                               .send_cq = cq_.id(),
                               .recv_cq = cq_.id(),
                               .flags = WEFT_QP_SIGNAL_ALL | WEFT_QP_NO_MULTICAST_LOOPBACK,
                               .type = static_cast<uint8_t>(type)});
    for (uint32_t tag = 0; tag < receive_depth; ++tag) {
        post_receive(tag);
    }
    modify(WEFT_QPS_INIT, WEFT_ATTR_PORT | WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_QKEY);
    modify(WEFT_QPS_RTR, 0);
    modify(WEFT_QPS_RTS, WEFT_ATTR_SEND_PSN);
}

DatagramQp::~DatagramQp() {
    while (!groups_.empty()) {
        detach(*groups_.begin());
    }
    device_.scheduler.packets().settle(&device_.adapter);
    qp_.destroy();
    for (const hosts::Buffer* each :
         {&std::as_const(buffers_), &sends_.page(), &receives_.page(), &completions_.page()}) {
        device_.unmap(each->bytes());
    }
}

void DatagramQp::modify(weft_qp_state state, uint32_t mask, QKey qkey) {
    device_.execute(WEFT_CMD_MODIFY_QP, qp_.id(),
                    weft_qp_attr{.path = {.port = static_cast<uint8_t>(port_)},
                                 .mask = WEFT_ATTR_STATE | mask,
                                 .qkey = raw(qkey),
                                 .state = static_cast<uint8_t>(state)});
}

void DatagramQp::attach(Gid group) {
    if (groups_.insert(group).second) {
        qp_.change_group(WEFT_CMD_ATTACH_MULTICAST, group);
    }
}

void DatagramQp::detach(Gid group) {
    if (groups_.erase(group) != 0) {
        qp_.change_group(WEFT_CMD_DETACH_MULTICAST, group);
    }
}

std::span<std::byte> DatagramQp::slot(uint32_t index) const {
    return buffers_.bytes().subspan(size_t{index} * slot_size_, slot_size_);
}

void DatagramQp::post_receive(uint16_t tag) {
    receives_.post(weft_recv_wqe{.num_sge = 1, .tag = tag}, sge_of(slot(tag)));
}

void DatagramQp::send(const Destination& to, std::span<const std::byte> header,
                      std::span<const std::byte> payload) {
    if (!has_room() || header.size() + payload.size() > slot_size_) {
        return;
    }
    const std::span bytes =
        slot(receive_depth + (posted_++ % send_depth)).first(header.size() + payload.size());
    std::ranges::copy(payload, std::ranges::copy(header, bytes.begin()).out);
    sends_.post(
        weft_send_wqe{
            .opcode = WEFT_OP_SEND, .num_sge = 1, .qkey = raw(to.qkey), .remote_qpn = raw(to.qp)},
        to.address, sge_of(bytes));
    device_.adapter.find_qp(qp_.id())->ring();
}

void DatagramQp::deliver(const weft_cqe& completion) const {
    const std::span bytes = slot(completion.tag).first(completion.byte_len);
    Arrival arrival{bytes.subspan(type_ == WEFT_QP_FRAMES ? 0 : wire::Grh::size), completion};
    if (completion.network == WEFT_NETWORK_IPV4) {
        const auto header = wire::Ipv4::read(bytes.subspan(wire::Grh::size - wire::Ipv4::size));
        arrival.source = gid_of_ipv4(header.get(wire::Ipv4::source));
        arrival.destination = gid_of_ipv4(header.get(wire::Ipv4::destination));
    } else if ((completion.flags & WEFT_WC_WITH_GRH) != 0) {
        const auto header = wire::Grh::read(bytes);
        arrival.source = header.sgid();
        arrival.destination = header.dgid();
    }
    receive_(arrival);
}

void DatagramQp::take_completions() {
    const uint32_t before = completed_;
    bool has_failed = false;
    while (const auto completion = completions_.poll<weft_cqe>()) {
        if ((completion->opcode & WEFT_WC_OP_RECV) == 0) {
            ++completed_;
            has_failed |= completion->status != WEFT_WC_SUCCESS;
        } else if (completion->status == WEFT_WC_SUCCESS) {
            deliver(*completion);
            post_receive(completion->tag);
        }
    }
    completions_.arm();
    if (has_failed) { // as for a datagram longer than the MTU, which stops the send queue
        modify(WEFT_QPS_RTS, 0);
    }
    if (completed_ != before) {
        drained_();
    }
}

} // namespace weft::kernel
