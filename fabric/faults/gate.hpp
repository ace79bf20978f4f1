// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The packet faults at one port, in one direction. They are indexed by what they match, so any
// number of them costs other traffic next to nothing, and splits none of its trains.
#pragma once

#include "faults/fault.hpp"
#include "hca/adapter.hpp"

#include <unordered_map>

namespace weft::faults {

class Gate final : public link::LinkFaultHook, public std::enable_shared_from_this<Gate> {
  public:
    /// One fault's place in a gate. Packets meet them in the order in which they were made.
    class Lookout : public link::ListHook {
      public:
        /// `hca` is the port's, or null.
        Lookout(const Match& match, link::Port& port, link::Taps::Direction direction,
                const hca::Adapter* hca);
        Lookout(const Lookout&) = delete;
        Lookout& operator=(const Lookout&) = delete;
        virtual ~Lookout();

      protected:
        /// As LinkFaultHook::meet(), for a packet that matches.
        virtual void meet(link::PacketPtr& packet) = 0;
        virtual void cut() {}
        [[nodiscard]] virtual link::Time latency() const { return {}; }

        /// Passes a packet that was held to the later faults, and then to the port.
        void let_go(link::PacketPtr packet);
        /// Passes a packet straight to the port.
        void bypass(link::PacketPtr packet) const {
            gate_->port_.resume(gate_->direction_, std::move(packet));
        }

      private:
        friend Gate;
        const Match& match_;
        std::shared_ptr<Gate> gate_;
    };

    Gate(link::Port& port, link::Taps::Direction direction, const hca::Adapter* hca);
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;
    ~Gate() override { port_.taps(direction_).fault_hook = nullptr; }

    [[nodiscard]] bool cares_for(const link::Packet& packet) override;
    void meet(link::PacketPtr& packet) override { pass(lookouts_.begin(), packet); }
    void cut() override;
    [[nodiscard]] link::Time latency() const override;

  private:
    /// For each opcode, and last for frames that have none: the VLs that some fault matches.
    using Sieve = std::array<uint16_t, 257>;

    void index(const Match& match);
    void pass(link::List<Lookout>::iterator first, link::PacketPtr& packet);
    [[nodiscard]] bool matches(const Match& match, const link::Packet& packet) const;
    [[nodiscard]] uint32_t qp_of(const link::Packet& packet) const;
    [[nodiscard]] bool is_of_a_user(const link::Packet& packet) const;

    link::Port& port_;
    link::Taps::Direction direction_;
    const hca::Adapter* hca_;
    link::List<Lookout> lookouts_;
    bool is_stale_ = false; ///< the sieves let through too much, since a fault has gone
    Sieve of_any_qp_{};
    Sieve of_users_{};
    std::unordered_map<uint32_t, Sieve> by_qp_;
};

} // namespace weft::faults
