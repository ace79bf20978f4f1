// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The life cycle of one injected fault: it waits for its start time, then for any trigger packets,
// becomes active, and ends. It runs in its target's shard, and does nothing on any other rank.
#pragma once

#include "faults/fault.hpp"
#include "network/fabric.hpp"

#include <map>
#include <random>

namespace weft::faults {

/// A malfunction that lasts as long as this object exists. It is constructed and destroyed only
/// while no packet is being moved.
class Effect {
  public:
    Effect() = default;
    Effect(const Effect&) = delete;
    Effect& operator=(const Effect&) = delete;
    virtual ~Effect() = default;
};

using Effects = std::vector<std::shared_ptr<Effect>>;

class Injection {
  public:
    enum class State : uint8_t { waiting, active, over };

    /// The news that a fault has become active, or has ended.
    struct Changed {
        unsigned number = 0;
        State state{};
    };

    /// What a fabric's faults share.
    struct Site {
        fabric::Fabric& fabric;
        bool announces_changes = false;
        /// Shared by node, so that a node with two faults regains power only when both are over.
        std::map<uint32_t, std::weak_ptr<Effect>> power_cuts;
    };

    Injection(Site& where, Fault what, unsigned id, uint64_t seed);

    [[nodiscard]] uint32_t node() const { return fault.nodes.front(); }
    // These are right only on the rank that has that node.
    [[nodiscard]] State state() const { return state_; }
    [[nodiscard]] uint64_t hits() const { return hits_; }
    /// Until its `at` or its `for` has passed.
    [[nodiscard]] link::Time time_left() const { return due_ - scheduler().now(); }
    /// Call between scheduler turns.
    void end();

    // The rest is for the fault's effects to call.

    [[nodiscard]] link::Scheduler& scheduler() const {
        return site.fabric.node(node()).scheduler();
    }
    /// Counts a matching packet. Returns whether the fault may hit it.
    bool notice_packet();
    /// Counts a send request or a call that has passed while the fault was waiting.
    void notice_request() { ++seen_; }
    /// Whether the next send request or verb call is the fault's `nth`.
    [[nodiscard]] bool is_next() const { return seen_ + 1 >= fault.nth; }
    void start_soon() { step_soon(); }
    [[nodiscard]] bool may_hit() const { return state_ == State::active && hits_ < fault.count; }
    /// After the last of `fault.count` hits, the fault ends once `aftermath` has passed.
    void count_hit(link::Time aftermath = {});
    /// Ends the fault after `delay`, unless its duration runs out sooner.
    void end_after(link::Time delay) { scheduler().start(last_timer_, delay); }

    Site& site;
    const Fault fault;
    const unsigned number;
    std::mt19937_64 random;

  private:
    void wait_for(link::Time time);
    void arm();
    void start();
    void take_step();
    void announce() const;
    void step_soon() { scheduler().at_end_of_turn(stepper_); }

    State state_ = State::waiting;
    bool is_armed_ = false;
    uint64_t seen_ = 0;
    uint64_t hits_ = 0;
    link::Time due_{};
    link::Timer timer_{[this] { step_soon(); }};
    link::Timer last_timer_{[this] { step_soon(); }};
    link::Task stepper_{[this] { take_step(); }};
    Effects at_lines_;
    Effects others_;
    Effects triggers_; ///< count send requests until the fault starts
};

/// In packet_effects.cpp. For other than packet faults, the effects only count trigger packets.
Effects make_packet_effects(Injection& injection);
/// In work_effects.cpp. The triggers start a fault that has `send=`.
Effects make_send_triggers(Injection& injection);
/// In work_effects.cpp too: for the faults of work requests, of verbs and of commands.
std::shared_ptr<Effect> make_work_effect(Injection& injection, hca::Adapter& adapter);
/// In node_effects.cpp. Empty for a fault that is over in an instant.
Effects make_node_effects(Injection& injection);

} // namespace weft::faults
