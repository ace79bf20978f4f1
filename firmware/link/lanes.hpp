// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The sending side of a port's data lanes. Each lane has its own queue and its own credits, so
// one that is stuck does not hold up the others. Nothing here looks inside a packet.
#pragma once

#include "link/arbiter.hpp"
#include "link/scheduler.hpp"

#include <bit>

namespace weft::link {

constexpr unsigned data_lanes = 8;

class Lanes {
  public:
    /// `resume` is called when credit returns to a lane that was waiting for it.
    Lanes(std::function<void()> resume, uint32_t credits) : resume_(std::move(resume)) {
        for (Lane& lane : data_) {
            lane.credits = Credits{credits};
        }
    }

    void return_credit_by(Credits::WayBack* way) {
        for (Lane& lane : data_) {
            lane.credits.return_by(way);
        }
    }

    /// The lanes in this mask do not send.
    void pause(unsigned lanes) { paused_ = lanes; }

    [[nodiscard]] bool has_data() const { return occupied_ != 0; }
    [[nodiscard]] uint32_t queued(unsigned lane) const { return data_[lane].queue.size(); }
    [[nodiscard]] uint32_t queued_blocks(unsigned lane) const { return data_[lane].blocks; }
    [[nodiscard]] uint32_t credits(unsigned lane) const { return data_[lane].credits.available(); }

    [[nodiscard]] const Credits& far_buffer(unsigned lane) const { return data_[lane].credits; }
    [[nodiscard]] bool is_paused(unsigned lane) const { return (paused_ >> lane & 1) != 0; }
    [[nodiscard]] const PacketQueue& queue(unsigned lane) const { return data_[lane].queue; }

    /// Its stamp is when it was queued.
    [[nodiscard]] const Packet& head(unsigned lane) const { return data_[lane].queue.front(); }
    [[nodiscard]] Time head_since(unsigned lane) const {
        return std::max({head(lane).stamp, data_[lane].last_sent, data_[lane].last_discard});
    }
    [[nodiscard]] Time last_sent(unsigned lane) const { return data_[lane].last_sent; }

    void push(unsigned lane, PacketPtr packet, Time now) {
        packet->stamp = now;
        data_[lane].blocks += packet->blocks;
        data_[lane].queue.push(std::move(packet));
        occupied_ |= 1U << lane;
    }

    /// The next packet to go on the wire, already charged to its lane; or none.
    PacketPtr pop(Arbiter& arbiter, Time now) {
        const unsigned ready = ready_lanes(arbiter.served() & ~paused_);
        if (ready == 0) {
            return nullptr;
        }
        const bool contended = (ready & (ready - 1)) != 0;
        const unsigned lane = contended ? arbiter.pick(ready) : std::countr_zero(ready);
        PacketPtr packet = take(lane);
        data_[lane].last_sent = now;
        packet->credit.take(data_[lane].credits, packet->blocks);
        if (contended) {
            arbiter.charge(packet->blocks);
        }
        return packet;
    }

    /// Charges a packet to its lane without queueing it. Returns false if it would have to wait.
    [[nodiscard]] bool pass(unsigned lane, Packet& packet, const Arbiter& arbiter, Time now) {
        Lane& own = data_[lane];
        const uint32_t blocks = packet.blocks * packet.count();
        if (has_data() || ((arbiter.served() & ~paused_) >> lane & 1) == 0 ||
            own.credits.available() < blocks) {
            return false;
        }
        own.last_sent = now;
        packet.credit.take(own.credits, blocks);
        return true;
    }

    void discard_head(unsigned lane, Time now) {
        take(lane);
        data_[lane].last_discard = now;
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
    struct Lane {
        PacketQueue queue;
        uint32_t blocks = 0; ///< in the queue
        Credits credits;
        Time last_sent{};
        Time last_discard{};
    };

    unsigned ready_lanes(unsigned among) {
        unsigned ready = 0;
        for (unsigned left = occupied_ & among; left != 0; left &= left - 1) {
            const unsigned lane = std::countr_zero(left);
            if (data_[lane].credits.cover(data_[lane].queue.front().blocks, resume_)) {
                ready |= 1U << lane;
            }
        }
        return ready;
    }

    PacketPtr take(unsigned lane) {
        PacketPtr packet = data_[lane].queue.pop();
        data_[lane].blocks -= packet->blocks;
        if (data_[lane].queue.empty()) {
            occupied_ &= ~(1U << lane);
        }
        return packet;
    }

    unsigned occupied_ = 0; ///< the data lanes that have packets queued, as a mask
    unsigned paused_ = 0;
    std::function<void()> resume_;
    std::array<Lane, data_lanes> data_;
};

} // namespace weft::link
