// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/packet.hpp"

namespace weft::link {

[[gnu::noinline]] void PacketPool::grow() {
    spares_ = all_.emplace_back(std::make_unique<Packet>()).get();
    spares_->pool = this;
}

[[gnu::noinline]] PacketPtr PacketPool::clone(const Packet& original) {
    PacketPtr copy = make();
    static_cast<wire::Headers&>(*copy) = original;
    copy->blocks = original.blocks;
    copy->size = original.size;
    copy->sealed_size = original.sealed_size;
    copy->born = original.born;
    copy->stamp = original.stamp;
    copy->hops_at_once = original.hops_at_once;
    copy->payload.borrow_all(original.payload);
    copy->payload.own();
    return copy;
}

[[gnu::noinline]] PacketPtr PacketPool::uncouple(Packet& train) {
    PacketPtr first = make_borrower(train.lender);
    static_cast<wire::Headers&>(*first) = train;
    first->blocks = train.blocks;
    first->size = train.size;
    first->sealed_size = train.sealed_size;
    first->born = train.born;
    first->sender = train.sender;
    first->credit = train.credit.split(train.blocks);
    // Not a reference to it: it may be the train's own copy, which the train will use again.
    std::swap(first->payload, train.payload);

    train.bth.set(wire::Bth::psn, train.psn() + 1);
    train.followers_payload.move_front(first->payload.size(), train.payload);
    --train.followers;
    return first;
}

void PacketPool::settle(const void* lender) {
    for (Packet* packet : borrowers_) {
        if (packet->lender == lender) {
            packet->payload.own();
        }
    }
}

void PacketPool::settle_all() {
    for (Packet* packet : borrowers_) {
        packet->payload.own();
        packet->is_listed = false;
    }
    borrowers_.clear();
}

/// Keeps four times the packets in flight, and at least 512, so varying traffic does not allocate.
void PacketPool::shrink() {
    constexpr size_t always_kept = 512;
    size_t in_flight = all_.size();
    for (const Packet* spare = spares_; spare != nullptr; spare = spare->next) {
        --in_flight;
    }
    size_t surplus = all_.size() - std::min(std::max(4 * in_flight, always_kept), all_.size());
    if (surplus == 0) {
        return;
    }
    settle_all();
    for (; surplus != 0; --surplus) {
        std::exchange(spares_, spares_->next)->is_spare = true;
    }
    std::erase_if(all_, [](const auto& packet) { return packet->is_spare; });
    all_.shrink_to_fit();
}

void PacketPool::forgive_credit() {
    for (const auto& packet : all_) {
        packet->credit = {};
    }
}

} // namespace weft::link
