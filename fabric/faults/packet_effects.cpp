// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What faults do to packets. Each effect acts at a port of the fault's target, as packets leave or
// arrive. Either way the sender has already counted the packet and spent credit on it.
#include "faults/gate.hpp"
#include "faults/injection.hpp"
#include "wire/frame.hpp"

#include <deque>

namespace weft::faults {
namespace {

using link::PacketPtr;
using link::Time;

/// One direction of a port of a fault's target.
struct Way {
    link::Port& port;
    link::Taps::Direction direction;
    const hca::Adapter* hca; ///< null unless the target is one
};

/// Base class that counts the matching packets. Subclasses act on them in hit().
class PacketEffect : public Effect, public Gate::Lookout {
  public:
    PacketEffect(Injection& owner, Way way)
        : Gate::Lookout(owner.fault.match, way.port, way.direction, way.hca), injection(owner),
          port(way.port) {}

  protected:
    virtual void hit(PacketPtr& /*packet*/) {}

    [[nodiscard]] bool is_unlucky() const {
        return std::bernoulli_distribution{injection.fault.chance}(injection.random);
    }

    Injection& injection;
    link::Port& port;

  private:
    void meet(PacketPtr& packet) final {
        if (injection.notice_packet()) {
            hit(packet);
        }
    }
};

/// A lossless fabric loses only damaged packets, so the receiver counts the packet as damaged.
class Loss final : public PacketEffect {
    using PacketEffect::PacketEffect;

    void hit(PacketPtr& packet) override {
        if (is_unlucky()) {
            packet->damage = 1;
            injection.count_hit();
        }
    }
};

class BlackHole final : public PacketEffect {
    using PacketEffect::PacketEffect;

    void hit(PacketPtr& packet) override {
        packet.reset();
        injection.count_hit();
    }
};

/// The copy goes first and bypasses its port's other faults, so copies cannot multiply or pile up.
class Duplication final : public PacketEffect {
    using PacketEffect::PacketEffect;

    void hit(PacketPtr& packet) override {
        if (is_unlucky()) {
            injection.count_hit();
            bypass(packet->pool->clone(*packet));
        }
    }
};

/// Flips random bits. Only a packet that is hit is serialized, so that its CRCs can be checked.
class Noise final : public PacketEffect {
    using PacketEffect::PacketEffect;

    void hit(PacketPtr& packet) override {
        const uint64_t bits = uint64_t{packet->size_on_wire()} * 8;
        if (next_error_ < bits) {
            wire::Frame frame{*packet, packet->payload};
            unsigned errors = 0;
            for (; next_error_ < bits; next_error_ += 1 + good_bits_(injection.random)) {
                frame.flip(next_error_);
                ++errors;
            }
            if (!frame.passes_crcs()) {
                packet->damage = std::min(1 + errors, unsigned{UINT16_MAX});
            }
            injection.count_hit();
        }
        next_error_ -= bits;
    }

    std::geometric_distribution<uint64_t> good_bits_{injection.fault.chance};
    uint64_t next_error_ = good_bits_(injection.random); ///< in bits, from the next packet's start
};

/// Holds packets in order: for a time (delay), to a rate (slow), or until the fault ends (stall).
/// Held packets keep their credit, so the sender runs out and waits, as for a full buffer.
class Hold final : public PacketEffect {
  public:
    using PacketEffect::PacketEffect;

    ~Hold() override {
        while (!kept_.empty()) {
            release_first();
        }
    }

  private:
    struct Kept {
        PacketPtr packet;
        Time since;
        Time until;
    };

    /// A delay that picks out QPs or opcodes is no property of a cable.
    [[nodiscard]] Time latency() const override {
        const Fault& fault = injection.fault;
        const bool is_of_cable =
            !fault.match.qp && !fault.match.is_of_users && fault.match.opcodes.all();
        return is_of_cable && injection.may_hit()
                   ? std::chrono::duration_cast<Time>(fault.time * fault.chance)
                   : Time{};
    }

    void cut() override {
        kept_.clear();
        busy_until_ = {};
    }

    void hit(PacketPtr& packet) override {
        constexpr uint32_t most_without_credit = 1024;
        const Fault& fault = injection.fault;
        if (!is_unlucky()) {
            return;
        }
        injection.count_hit(fault.time);
        if (packet->lrh.get(wire::Lrh::vl) == management_vl &&
            kept_.size() >= most_without_credit) {
            ++port.counters.vl15_dropped;
            packet.reset();
            return;
        }
        const Time now = scheduler().running_time();
        if (fault.kind == Kind::slow) {
            busy_until_ = std::max(busy_until_, now) + Time{uint64_t{packet->size_on_wire()} * 8 *
                                                            std::nano::den / fault.bits_per_second};
        }
        const Time until = std::max(now + fault.time, busy_until_);
        if (kept_.empty() && fault.kind != Kind::stall) {
            scheduler().start(timer_, until - now);
        }
        kept_.push_back({std::move(packet), now, until});
    }

    void release_due() {
        while (!kept_.empty()) {
            if (const Time wait = kept_.front().until - scheduler().running_time(); wait > Time{}) {
                scheduler().start(timer_, wait);
                return;
            }
            release_first();
        }
    }

    /// A packet that is on its way out will arrive later by as long as it was held.
    void release_first() {
        Kept first = std::move(kept_.front());
        kept_.pop_front();
        first.packet->stamp += scheduler().running_time() - first.since;
        let_go(std::move(first.packet));
    }

    [[nodiscard]] link::Scheduler& scheduler() const { return injection.scheduler(); }

    std::deque<Kept> kept_;
    Time busy_until_{};
    link::Timer timer_{[this] { release_due(); }};
};

std::shared_ptr<Effect> make_effect(Injection& injection, Way way) {
    switch (injection.fault.kind) {
    case Kind::loss:
        return std::make_shared<Loss>(injection, way);
    case Kind::black_hole:
        return std::make_shared<BlackHole>(injection, way);
    case Kind::duplicate:
        return std::make_shared<Duplication>(injection, way);
    case Kind::bit_errors:
        return std::make_shared<Noise>(injection, way);
    case Kind::delay:
    case Kind::stall:
    case Kind::slow:
        return std::make_shared<Hold>(injection, way);
    default:
        return std::make_shared<PacketEffect>(injection, way);
    }
}

} // namespace

Effects make_packet_effects(Injection& injection) {
    const fabric::Fabric& fabric = injection.site.fabric;
    const Direction direction = injection.fault.match.direction;
    Effects effects;
    for (const fabric::PortId end : injection.fault.ports) {
        link::Port& port = fabric.port(end);
        const auto* hca = fabric.node_as<hca::Adapter>(end.node);
        if ((direction & inward) != 0) {
            effects.push_back(make_effect(injection, {port, link::Taps::inward, hca}));
        }
        if ((direction & outward) != 0) {
            effects.push_back(make_effect(injection, {port, link::Taps::outward, hca}));
        }
    }
    return effects;
}

} // namespace weft::faults
