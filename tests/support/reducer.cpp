// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "support/reducer.hpp"

namespace weft::test {

namespace reduction = wire::reduction;

Reducer::Reducer(Network& network, Driver& driver, Place place)
    : member(*this, place.rank + (place.job << 8), 2ms), network_(network), driver_(driver),
      place_(place) {
    driver_.connect(qp_, {.path = {.port = 1, .pkey_index = place.pkey_index},
                          .qkey = raw(reduction::qkey),
                          .mtu = raw(Mtu::b4096)});
    for (uint32_t index = 0; index < depth; ++index) {
        post_receive(index);
    }
    member.join(network_.now);
}

void Reducer::start(const Member::Operation& operation) {
    output.assign(operation.bytes, std::byte{0xee});
    member.start(operation, network_.now);
}

void Reducer::post_receive(uint16_t index) {
    Driver::post_receive(qp_.receives, {buffers_.sge(index * stride, stride)}, index);
}

void Reducer::poll() {
    if (is_dead_) {
        return;
    }
    for (const weft_cqe& each : Driver::poll(cq_)) {
        if (each.opcode != WEFT_WC_OP_RECV) {
            ++completed_;
            continue;
        }
        const auto data =
            buffers_.bytes.subspan(each.tag * stride, each.byte_len).subspan(wire::Grh::size);
        if (const auto offset =
                member.receive({Lid{each.slid}, Qpn{each.src_qpn}},
                               Member::Tag::from(boost::endian::big_to_native(each.imm)),
                               data.size(), network_.now)) {
            std::ranges::copy(data, &output[*offset]);
        }
        post_receive(each.tag);
    }
    if (is_waiting() && network_.now >= member.deadline()) {
        member.time_out(network_.now);
    }
}

void Reducer::die() {
    driver_.command(WEFT_CMD_DESTROY_QP, qp_.number);
    driver_.command(WEFT_CMD_DESTROY_QP, pulse_.number);
    is_dead_ = true;
}

void Reducer::send_join(Member::Tag tag) {
    reduction::Join request;
    request.set(reduction::Join::version, reduction::Join::this_version);
    request.set(reduction::Join::pulse_qp, Qpn{pulse_.number});
    request.set(reduction::Join::job, place_.job);
    request.set(reduction::Join::members, place_.members);
    request.set(reduction::Join::rank, place_.rank);
    post(tag, request.bytes());
}

void Reducer::connect(Member::Address tree) {
    peer = tree;
    driver_.connect(pulse_,
                    {.path = {.dlid = raw(tree.lid), .port = 1, .pkey_index = place_.pkey_index},
                     .access = WEFT_ACCESS_REMOTE_WRITE,
                     .remote_qpn = raw(tree.qp),
                     .mtu = raw(Mtu::b256)});
}

void Reducer::send(Member::Tag tag, Member::Part part) {
    post(tag, std::span{input}.subspan(part.offset, part.size));
}

void Reducer::post(Member::Tag tag, std::span<const std::byte> data) {
    if (sent_ - completed_ == depth) {
        return;
    }
    const uint32_t offset = (depth + (sent_++ % depth)) * stride;
    std::ranges::copy(data, &buffers_.bytes[offset]);
    Send send{.wqe = {.opcode = WEFT_OP_SEND_IMM,
                      .flags = WEFT_SEND_SIGNALED,
                      .imm = boost::endian::native_to_big(tag.get(Member::Tag::all)),
                      .qkey = raw(reduction::qkey),
                      .remote_qpn = raw(peer.qp)},
              .sges = {buffers_.sge(offset, data.size())}};
    driver_.post(qp_, send.with(weft_address{.dlid = raw(peer.lid), .port = 1}));
}

void run_reducers(Network& network, std::list<Reducer>& reducers, link::Time longest) {
    const link::Time start = network.now;
    while (network.now - start < longest && std::ranges::any_of(reducers, &Reducer::is_waiting)) {
        network.run(network.now - start < 1s ? 1ms : 50ms);
        std::ranges::for_each(reducers, &Reducer::poll);
    }
}

} // namespace weft::test
