// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A packet in flight, the pool that recycles packets, and a queue of them.
//
// Packets from the middle of a message differ only in their PSNs and payloads, so several can
// travel as a *train*: one Packet, which is the first of them, with `followers`. Each hop checks
// the first, and charges credit and counts for them all. A train is never queued or discarded as a
// whole: where it cannot go straight on, it is split (uncoupled) into single packets.
#pragma once

#include "link/credits.hpp"
#include "link/time.hpp"
#include "wire/headers.hpp"
#include "wire/payload.hpp"

#include <chrono>
#include <memory>
#include <vector>

namespace weft::link {

class PacketPool;

/// As many full packets as one VL's buffer has room for.
constexpr uint32_t longest_train = 31;

struct Packet;

/// What each hop needs of a packet. With the LRH and the BTH, it fills one cache line.
struct Transit {
    Packet* next = nullptr; ///< in a queue or among the pool's spares
    CreditLoan credit;
    /// In a VL, when it was queued. At its sender's taps, when it will arrive. On a cable, when it
    /// was sent.
    Time stamp{};
    uint16_t blocks = 0;      ///< its size for flow control
    uint16_t sealed_size = 0; ///< its payload's size, or 0 if no MTU applies
    uint16_t size = 0;        ///< bytes on the wire
    uint16_t damage = 0;      ///< if it will fail its CRCs: 1, plus its wrong symbols
    uint8_t hops_at_once = 0; ///< cut-through hops since it last waited in a VL
    uint8_t followers = 0;
    bool is_traced = false; ///< each port that sends it tells its node
};

/// What a message trace has marked a packet with.
struct TraceMark {
    uint32_t trace = 0;
    uint8_t journey = 0;
    uint8_t attempt = 0;
    uint8_t hops = 0; ///< so far
};

struct alignas(64) Packet : Transit, wire::Headers {
    wire::Payload followers_payload{longest_train - 1};
    // The rest of what its first and last hops need is in one line too.
    alignas(64) PacketPool* pool = nullptr;
    const void* lender = nullptr; ///< whose memory the payload refers to
    Time born{};                  ///< when its sender made it
    uint32_t sender = 0;          ///< the number of the QP that made it, within its HCA
    bool is_listed = false;       ///< whether it is in the pool's borrowers_
    bool is_spare = false;        ///< marks it for freeing in PacketPool::shrink()
    wire::Payload payload;
    TraceMark mark; ///< if it is traced

    [[nodiscard]] uint32_t count() const { return 1 + followers; }

    [[nodiscard]] uint32_t size_on_wire() const { return size; }
    [[nodiscard]] bool is_multicast() const {
        return framing() == wire::Framing::infiniband ? weft::is_multicast(lrh.get(wire::Lrh::dlid))
                                                      : weft::is_multicast(ethernet.destination());
    }

    [[nodiscard]] bool is_pause() const {
        return framing() != wire::Framing::infiniband &&
               ethernet.destination() == Mac::flow_control;
    }

    /// Completes the headers of a packet that is otherwise ready to send.
    void seal() {
        size = set_lengths(payload.size());
        sealed_size = framing() == wire::Framing::opaque ? 0 : payload.size();
        blocks = (size_on_wire() + block_size - 1) / block_size;
    }
};

struct Recycle {
    void operator()(Packet* packet) const;
};

/// Destroying a PacketPtr recycles the packet and returns its credit.
using PacketPtr = std::unique_ptr<Packet, Recycle>;

/// Recycles packets, and allocates one only when it has no spare.
class PacketPool {
  public:
    /// The new packet has no payload, and its headers are stale.
    PacketPtr make() {
        if (spares_ == nullptr) {
            grow();
        }
        return PacketPtr{std::exchange(spares_, spares_->next)};
    }

    PacketPtr make_cleared() {
        PacketPtr packet = make();
        static_cast<wire::Headers&>(*packet) = {};
        packet->sender = 0;
        return packet;
    }

    /// A packet whose payload will refer to the memory of `lender`.
    PacketPtr make_borrower(const void* lender) {
        PacketPtr packet = make();
        packet->lender = lender;
        if (!std::exchange(packet->is_listed, true)) {
            borrowers_.push_back(packet.get());
        }
        return packet;
    }

    PacketPtr clone(const Packet& original);
    /// Takes the first packet off a train, whose first follower then leads it.
    PacketPtr uncouple(Packet& train);

    /// Gives every packet that refers to the memory of `lender` a copy of its own.
    void settle(const void* lender);
    void settle_all();

    /// Cancels every packet's credit loan. Call it before destroying the VLs that lent the credit.
    void forgive_credit();

    [[nodiscard]] size_t size() const { return all_.size(); }
    /// Frees the spares that a burst has left behind. Call it between turns.
    void shrink();

  private:
    friend Recycle;
    void grow();

    std::vector<std::unique_ptr<Packet>> all_;
    Packet* spares_ = nullptr;
    std::vector<Packet*> borrowers_; ///< made this turn; some may have been recycled since
};

inline void Recycle::operator()(Packet* packet) const {
    packet->credit.repay();
    packet->payload.clear();
    packet->lender = nullptr;
    packet->damage = packet->hops_at_once = packet->followers = 0;
    packet->is_traced = false;
    packet->next = std::exchange(packet->pool->spares_, packet);
}

class PacketQueue {
  public:
    PacketQueue() = default;
    PacketQueue(const PacketQueue&) = delete;
    PacketQueue& operator=(const PacketQueue&) = delete;
    ~PacketQueue() {
        while (!empty()) {
            pop();
        }
    }

    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] uint32_t size() const { return size_; }
    [[nodiscard]] const Packet& front() const { return *head_; }

    template <class Visit> void for_each(const Visit& visit) const {
        const Packet* packet = head_;
        for (uint32_t left = size_; left != 0; --left, packet = packet->next) {
            visit(*packet);
        }
    }

    void push(PacketPtr owned) {
        Packet* packet = owned.release();
        (empty() ? head_ : tail_->next) = packet;
        tail_ = packet;
        ++size_;
    }

    PacketPtr pop() {
        --size_;
        __builtin_prefetch(head_->next);
        return PacketPtr{std::exchange(head_, head_->next)};
    }

  private:
    Packet* head_ = nullptr;
    Packet* tail_ = nullptr;
    uint32_t size_ = 0;
};

} // namespace weft::link
