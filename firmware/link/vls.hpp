// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The sending side of a port's data VLs. Each VL has its own queue and its own credits, so
// one that is stuck does not hold up the others. Nothing here looks inside a packet.
#pragma once

#include "link/arbiter.hpp"
#include "link/line.hpp"
#include "link/scheduler.hpp"

#include <bit>

namespace weft::link {

constexpr unsigned data_vls = 8;

class Vls {
  public:
    /// `resume` is called when credit returns to a VL that was waiting for it.
    Vls(std::function<void()> resume, uint32_t credits) : resume_(std::move(resume)) {
        for (Vl& vl : data_) {
            vl.credits = Credits{credits};
        }
    }

    void return_credit_by(Credits::WayBack way) {
        for (Vl& vl : data_) {
            vl.credits.way_back = way;
        }
    }

    /// Loads into the cache what sending from the first VL will need.
    void prefetch() const {
        __builtin_prefetch(this);
        __builtin_prefetch(data_.data());
    }
    /// Null if the first VL is empty.
    [[nodiscard]] const Packet* likely_next() const {
        return data_[0].queue.empty() ? nullptr : &head(0);
    }

    /// The VLs in this mask do not send.
    void pause(unsigned vls) { paused_ = vls; }

    [[nodiscard]] bool has_data() const { return occupied_ != 0; }
    [[nodiscard]] uint32_t queued(unsigned vl) const { return data_[vl].queue.size(); }
    [[nodiscard]] uint32_t queued_blocks(unsigned vl) const { return data_[vl].blocks; }
    [[nodiscard]] uint32_t credits(unsigned vl) const { return data_[vl].credits.available(); }

    [[nodiscard]] Credits& far_buffer(unsigned vl) { return data_[vl].credits; }
    [[nodiscard]] bool is_paused(unsigned vl) const { return (paused_ >> vl & 1) != 0; }
    [[nodiscard]] const PacketQueue& queue(unsigned vl) const { return data_[vl].queue; }

    /// The VL's first packet, whose `stamp` is when it was queued.
    [[nodiscard]] const Packet& head(unsigned vl) const { return data_[vl].queue.front(); }
    [[nodiscard]] Time head_since(unsigned vl) const {
        return std::max({head(vl).stamp, data_[vl].last_sent, last_discards_[vl]});
    }
    [[nodiscard]] Time last_sent(unsigned vl) const { return data_[vl].last_sent; }

    void push(unsigned vl, PacketPtr packet, Time now) {
        packet->stamp = now;
        data_[vl].blocks += packet->blocks;
        data_[vl].queue.push(std::move(packet));
        occupied_ |= 1U << vl;
    }

    /// The next packet to go on the wire, already charged to its VL; or none.
    PacketPtr pop(Arbiter& arbiter, Time now) {
        const unsigned ready = ready_vls(arbiter.served() & ~paused_);
        if (ready == 0) {
            return nullptr;
        }
        const bool contended = (ready & (ready - 1)) != 0;
        const unsigned vl = contended ? arbiter.pick(ready) : std::countr_zero(ready);
        PacketPtr packet = take(vl);
        data_[vl].last_sent = now;
        packet->credit.take(data_[vl].credits, packet->blocks);
        if (contended) {
            arbiter.charge(packet->blocks);
        }
        return packet;
    }

    /// Charges a packet to its VL without queueing it. Returns false if it would have to wait.
    [[nodiscard]] bool pass(unsigned vl, Packet& packet, const Arbiter& arbiter, Time now) {
        Vl& own = data_[vl];
        const uint32_t blocks = packet.blocks * packet.count();
        if (has_data() || ((arbiter.served() & ~paused_) >> vl & 1) == 0 ||
            !own.credits.has(blocks)) {
            return false;
        }
        own.last_sent = now;
        packet.credit.take(own.credits, blocks);
        return true;
    }

    void discard_head(unsigned vl, Time now) {
        take(vl);
        last_discards_[vl] = now;
    }

    /// Returns how many packets were queued.
    uint32_t discard_all() {
        uint32_t count = 0;
        for (; has_data(); ++count) {
            take(std::countr_zero(occupied_));
        }
        return count;
    }

  private:
    struct alignas(64) Vl {
        [[no_unique_address]] PacketQueue queue; // so that `blocks` fills its padding
        uint32_t blocks = 0;                     ///< in the queue
        Credits credits;
        Time last_sent{};
    };

    unsigned ready_vls(unsigned among) {
        unsigned ready = 0;
        for (unsigned left = occupied_ & among; left != 0; left &= left - 1) {
            const unsigned vl = std::countr_zero(left);
            if (data_[vl].credits.cover(data_[vl].queue.front().blocks, resume_)) {
                ready |= 1U << vl;
            }
        }
        return ready;
    }

    PacketPtr take(unsigned vl) {
        PacketPtr packet = data_[vl].queue.pop();
        data_[vl].blocks -= packet->blocks;
        if (data_[vl].queue.empty()) {
            occupied_ &= ~(1U << vl);
        }
        return packet;
    }

    uint16_t occupied_ = 0; ///< the data VLs that have packets queued, as a mask
    uint16_t paused_ = 0;

  public:
    Line line; ///< that they share

  private:
    std::array<Vl, data_vls> data_;
    std::function<void()> resume_;
    std::array<Time, data_vls> last_discards_{};
};

} // namespace weft::link
