// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One fault's life in a fabric: it waits for its time, then for its packets, is active, and is
// over.
#pragma once

#include "faults/fault.hpp"
#include "network/fabric.hpp"

#include <map>
#include <random>

namespace weft::faults {

/// Something that is wrong with the fabric for as long as it exists. It is made and destroyed only
/// where no packet is on the move.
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

    /// What a fabric's faults share.
    struct Site {
        fabric::Fabric& fabric;
        /// Is told when a fault has become active, and when it is over.
        std::function<void(const Injection&)> changed;
        /// By node, so that one which has two faults gets its power back when both are over.
        std::map<uint32_t, std::weak_ptr<Effect>> power_cuts;
    };

    Injection(Site& where, Fault what, unsigned id, uint64_t seed);

    [[nodiscard]] State state() const { return state_; }
    [[nodiscard]] uint64_t hits() const { return hits_; }
    /// Between turns.
    void end();

    // For its effects.

    /// A packet that matches has come. Returns whether the fault is ready for it.
    bool notice_packet();
    /// Counts a send request or a call that has passed while the fault was waiting.
    void notice_request() { ++seen_; }
    /// Whether the next one is the fault's `nth`.
    [[nodiscard]] bool is_next() const { return seen_ + 1 >= fault.nth; }
    void start_soon() { step_soon(); }
    [[nodiscard]] bool may_hit() const { return state_ == State::active && hits_ < fault.count; }
    /// After the last, the fault ends once `aftermath` has passed.
    void count_hit(link::Time aftermath = {});
    /// Unless its own time is up sooner.
    void end_after(link::Time delay) { site.fabric.scheduler().start(last_timer_, delay); }

    Site& site;
    const Fault fault;
    const unsigned number;
    std::mt19937_64 random;

  private:
    void arm();
    void start();
    void take_step();
    void step_soon() { site.fabric.scheduler().at_end_of_turn(stepper_); }

    State state_ = State::waiting;
    bool is_armed_ = false;
    uint64_t seen_ = 0;
    uint64_t hits_ = 0;
    link::Timer timer_{[this] { step_soon(); }};
    link::Timer last_timer_{[this] { step_soon(); }};
    link::Task stepper_{[this] { take_step(); }};
    Effects at_lines_;
    Effects others_;
    Effects triggers_; ///< that count send requests, until it starts
};

/// In packet_effects.cpp. For a fault of another kind, they only watch for its packets.
Effects make_packet_effects(Injection& injection);
/// In work_effects.cpp. They start a fault that has `send=`.
Effects make_send_triggers(Injection& injection);
/// In work_effects.cpp too: for the faults of work requests, of verbs and of commands.
std::shared_ptr<Effect> make_work_effect(Injection& injection, hca::Adapter& adapter);
/// In node_effects.cpp. A fault that is over in an instant has none.
Effects make_node_effects(Injection& injection);

} // namespace weft::faults
