// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/conversation.hpp"

namespace weft::sim {

Conversation::Conversation(const Host& a, const Host& b, Terms terms, Dice& dice)
    : dice_(dice), terms_(std::move(terms)), ends_{make_end(a), make_end(b)},
      target_(weft::format("{} qp={}", a.name, ends_[0].qp.number)) {
    // Now and then, messages of more packets than a requester may have unacknowledged.
    const bool is_huge = terms_.type != WEFT_QP_UD && dice.one_in(40);
    const auto mtu = static_cast<Mtu>(is_huge ? 1 : dice.between(1, 5));
    terms_.depth = dice.between(1, is_huge ? 2 : 16);
    terms_.longest = is_huge ? 300'000 : dice.between(8, std::min(bytes(mtu) * 20, 24'000U));
    terms_.longest = terms_.type == WEFT_QP_UD ? bytes(mtu) : terms_.longest;
    connect(mtu);
    for (const unsigned side : {0, 1}) {
        streams_.at(side) = (is_reliable() ? make_reliable : make_unreliable)(
            ends_.at(side), ends_.at(1 - side), terms_, dice);
    }
    streams_[0]->reverse = streams_[1].get();
    streams_[1]->reverse = streams_[0].get();
}

Endpoint Conversation::make_end(const Host& host) const {
    host.driver->log_queue_depth = 4;
    const test::Cq cq = host.driver->make_cq(5);
    return {*host.driver, host.lid, cq, host.driver->make_qp(terms_.type, cq)};
}

void Conversation::connect(Mtu mtu) {
    const std::array psns{mask24 - dice_.up_to(mask24), mask24 - dice_.up_to(mask24)};
    const auto small = [this](uint32_t least, uint32_t most) {
        return static_cast<uint8_t>(dice_.between(least, most));
    };
    const uint8_t read_depth = small(1, 8);
    for (const unsigned side : {0, 1}) {
        const Endpoint& peer = ends_.at(1 - side);
        ends_.at(side).driver.connect(ends_.at(side).qp,
                                      {.path = {.dlid = peer.lid, .sl = small(0, 3), .port = 1},
                                       .access = test::all_access,
                                       .qkey = Terms::qkey,
                                       .remote_qpn = peer.qp.number,
                                       .send_psn = psns.at(side),
                                       .recv_psn = psns.at(1 - side),
                                       .mtu = raw(mtu),
                                       .timeout = terms_.is_broken() ? small(10, 13) : uint8_t{15},
                                       .retry_count = 7,
                                       .rnr_retry = 7,
                                       .rnr_timer = small(12, 18),
                                       .read_depth = read_depth,
                                       .responder_depth = read_depth});
    }
}

void Conversation::act() {
    Stream& stream = *dice_.among(streams_);
    if (dice_.one_in(3)) {
        stream.post_receives(dice_.between(1, terms_.depth));
        return;
    }
    for (unsigned count = dice_.between(1, 5); count != 0; --count) {
        stream.post(false);
    }
}

void Conversation::conclude() {
    for (const auto& stream : streams_) {
        stream->post(true);
    }
}

/// Receives come first, since a request's completion promises that its receive has completed.
void Conversation::collect(bool replenish) {
    const std::array completions{test::Driver::poll(ends_[0].cq), test::Driver::poll(ends_[1].cq)};
    for (const bool of_receives : {true, false}) {
        for (const unsigned side : {0, 1}) {
            for (const weft_cqe& completion : completions.at(side)) {
                if (const bool is_receive = (completion.opcode & WEFT_WC_OP_RECV) != 0;
                    is_receive && of_receives) {
                    streams_.at(1 - side)->received(completion);
                } else if (!is_receive && !of_receives) {
                    streams_.at(side)->sent(completion);
                }
            }
        }
    }
    for (const auto& stream : streams_) {
        stream->post_receives(replenish ? terms_.depth : 0);
    }
}

void Conversation::check_end() const {
    for (const auto& stream : streams_) {
        stream->check_end();
    }
}

} // namespace weft::sim
