// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The part of a switch that adds. It has a branch of each tree that passes through, and a QP for
// each of their edges.
#pragma once

#include "management/node.hpp"
#include "switch/aggregation/branch.hpp"

#include <list>
#include <unordered_map>

namespace weft::switching {

class Aggregator {
  public:
    using Tag = wire::reduction::Tag;
    using Emit = std::function<void(unsigned port, link::PacketPtr packet)>;

    struct Counters {
        uint64_t trees = 0;
        uint64_t contributions = 0; ///< chunks that children have sent, each once
        uint64_t bytes = 0;         ///< in those
        uint64_t reductions = 0;    ///< chunks that have been combined from all children
        uint64_t repeats = 0;
    };

    Aggregator(management::Node& node, Emit emit) : node_(node), emit_(std::move(emit)) {}

    /// For a packet to any QP of the switch's but QP0 and QP1.
    void receive(unsigned port, link::PacketPtr packet);

    // For the manager, which reaches switches by a network of its own.

    /// Is given each request to join. `member` has no LID yet.
    std::function<void(Neighbor member, const wire::reduction::Join& request)> on_join;
    /// How many of its trees use that cable.
    [[nodiscard]] size_t edges_at(unsigned port) const;
    void plant(const BranchPlan& plan);
    [[nodiscard]] const std::list<Branch>& branches() const { return branches_; }
    void forget_all();

    // For branches.

    [[nodiscard]] link::Scheduler& scheduler() const { return node_.scheduler(); }
    void send(const Neighbor& to, Tag tag, const wire::Payload* data = nullptr);
    /// An RDMA write of no bytes.
    void send_pulse(const Neighbor& to, Qpn qp, Psn psn);
    /// Removes those that have failed.
    void prune_soon() { scheduler().soon(pruner_); }

    Counters counters;

  private:
    struct Edge {
        Branch* branch;
        size_t index;

        [[nodiscard]] const Neighbor& neighbor() const { return branch->neighbors()[index]; }
    };

    void receive_join(Neighbor member, const link::Packet& packet);
    [[nodiscard]] link::PacketPtr make_packet(const Neighbor& to, wire::Opcode opcode,
                                              Qpn qp) const;
    void transmit(const Neighbor& to, link::PacketPtr packet) const;
    void prune();

    management::Node& node_;
    Emit emit_;
    std::list<Branch> branches_;
    std::unordered_map<Qpn, Edge> edges_;
    link::Task pruner_{[this] { prune(); }};
};

} // namespace weft::switching
