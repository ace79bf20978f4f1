// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One switch's part of a job's tree. Chunks from its children are combined into one, which goes up
// to its parent; results come back down.
//
// Only members have retransmission timers. A member that misses a result resends its chunk, which
// is passed up as far as the point of loss. Members may take any time between chunks, so a
// heartbeat tells a dead neighbour from a slow one.
#pragma once

#include "link/scheduler.hpp"
#include "switch/aggregation/slot.hpp"

namespace weft::switching {

class Aggregator;

/// The member or switch at the other end of one of a tree's edges, which are always single cables.
struct Neighbor {
    unsigned port = 0;
    Lid lid{};
    Qpn own_qp{};
    Qpn qp{};
    PKey pkey{};
    uint8_t sl = 0;
    // Only for a member.
    std::optional<Qpn> pulse_qp;
    uint32_t nonce = 0;
};

struct BranchPlan {
    uint64_t job = 0;
    Mtu chunk = Mtu::b4096;
    std::vector<Neighbor> children; ///< in the order of their lowest ranks
    std::optional<Neighbor> parent;
};

class Branch {
  public:
    using Tag = wire::reduction::Tag;
    using Failure = wire::reduction::Failure;

    Branch(Aggregator& aggregator, const BranchPlan& plan);

    [[nodiscard]] uint64_t job() const { return job_; }
    /// The children, and then the parent.
    [[nodiscard]] const std::vector<Neighbor>& neighbors() const { return neighbors_; }
    [[nodiscard]] size_t children() const { return children_; }
    [[nodiscard]] bool has_failed() const { return has_failed_; }

    void welcome(size_t member) const;
    /// Handles a packet from the neighbour with index `from` in neighbors().
    void receive(size_t from, link::PacketPtr packet);
    /// An RC acknowledgement from a member's HCA.
    void receive_pulse(size_t from, Psn psn);

  private:
    struct Health {
        unsigned silent_beats = 0;
        Psn next_pulse{};
    };

    void take_contribution(size_t child, link::PacketPtr packet);
    void take_result(link::PacketPtr packet);
    void pass_up(const Slot& slot) const;
    void hand_out(Slot& slot, link::PacketPtr result);
    void send_result(size_t child, const link::Packet& result, bool with_data) const;
    void beat();
    void fail(Failure why);

    Aggregator& aggregator_;
    uint64_t job_;
    Mtu chunk_;
    size_t children_;
    std::vector<Neighbor> neighbors_;
    std::vector<Health> health_;
    std::vector<Slot> slots_;
    bool has_failed_ = false;
    link::Timer heart_{[this] { beat(); }};
};

} // namespace weft::switching
