// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What faults do to packets. Each effect acts at the receiving end of a link, so the sender has
// already counted the packet and spent credit on it.
#include "faults/injection.hpp"
#include "wire/frame.hpp"

namespace weft::faults {
namespace {

using link::PacketPtr;
using link::Time;

/// One direction of a cable that a fault's target is plugged into.
struct Way {
    link::Port& sender;
    link::Port& receiver;
    const hca::Adapter* target; ///< null unless the target is an HCA
    bool is_outward;
};

/// Base class that finds the matching packets. Subclasses act on them in hit().
class Lookout : public Effect, public link::LinkFaultHook {
  public:
    Lookout(Injection& owner, Way where) : injection(owner), way(where), line(way.sender.line()) {
        line.fault_hooks.push_back(*this);
    }

    void meet(PacketPtr& packet) final {
        if (matches(*packet) && injection.notice_packet()) {
            hit(packet);
        }
    }

  protected:
    virtual void hit(PacketPtr& /*packet*/) {}

    [[nodiscard]] bool is_unlucky() const {
        return std::bernoulli_distribution{injection.fault.chance}(injection.random);
    }

    Injection& injection;
    Way way;
    link::Line& line;

  private:
    [[nodiscard]] bool matches(const link::Packet& packet) {
        const Match& match = injection.fault.match;
        if (packet.framing() == wire::Framing::opaque &&
            (match.qp || match.is_of_users || !match.opcodes.all())) {
            return false;
        }
        return match.opcodes[raw(packet.opcode())] &&
               (match.vls >> packet.lrh.get(wire::Lrh::vl) & 1) != 0 &&
               (!match.qp || is_of_qp(packet, *match.qp)) &&
               (!match.is_of_users || is_of_a_user(packet));
    }

    /// Only a datagram carries its source QPN. For other outgoing packets, ask the sender's QP.
    [[nodiscard]] bool is_of_qp(const link::Packet& packet, uint32_t number) const {
        if (way.target == nullptr || !way.is_outward) {
            return packet.bth.get(wire::Bth::destination) == Qpn{number};
        }
        if (packet.traits()(wire::has_deth)) {
            return packet.deth.get(wire::Deth::source) == Qpn{number};
        }
        const hca::QueuePair* qp = way.target->find_qp(number);
        return qp != nullptr && qp->has_sent(packet);
    }

    [[nodiscard]] bool is_of_a_user(const link::Packet& packet) {
        const auto is_users = [&](uint32_t number) {
            const hca::QueuePair* qp = way.target->find_qp(number);
            return qp != nullptr && !qp->is_kernels() && is_of_qp(packet, number);
        };
        const uint32_t destination = raw(packet.bth.get(wire::Bth::destination));
        if (!way.is_outward || packet.traits()(wire::has_deth)) {
            return is_users(way.is_outward ? raw(packet.deth.get(wire::Deth::source))
                                           : destination);
        }
        uint32_t& sender = senders_[destination];
        for (const hca::Resources* each : way.target->resources()) {
            for (uint32_t number = 0; !is_of_qp(packet, sender) && number < each->qps.bound();
                 ++number) {
                sender = number;
            }
        }
        return is_users(sender);
    }

    std::map<uint32_t, uint32_t> senders_; ///< the QP that last sent to each QP number
};

/// A lossless fabric loses only damaged packets, so the receiver counts the packet as damaged.
class Loss final : public Lookout {
    using Lookout::Lookout;

    void hit(PacketPtr& packet) override {
        if (is_unlucky()) {
            packet.reset();
            way.receiver.note_damage(0);
            injection.count_hit();
        }
    }
};

class BlackHole final : public Lookout {
    using Lookout::Lookout;

    void hit(PacketPtr& packet) override {
        packet.reset();
        injection.count_hit();
    }
};

/// The copy is delivered first and bypasses other faults, so copies cannot multiply or pile up.
class Duplication final : public Lookout {
    using Lookout::Lookout;

    void hit(PacketPtr& packet) override {
        if (is_unlucky()) {
            injection.count_hit();
            line.deliver(packet->pool->clone(*packet));
        }
    }
};

/// Flips random bits. Only a packet that is hit is serialized, so that its CRCs can be checked.
class Noise final : public Lookout {
    using Lookout::Lookout;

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
                packet.reset();
                way.receiver.note_damage(errors);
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
class Hold final : public Lookout {
  public:
    using Lookout::Lookout;

    ~Hold() override {
        while (!kept_.empty()) {
            line.resume(*this, kept_.pop());
        }
    }

    void cut() override {
        while (!kept_.empty()) {
            kept_.pop();
        }
        busy_until_ = {};
    }

  private:
    void hit(PacketPtr& packet) override {
        constexpr uint32_t most_without_credit = 1024;
        const Fault& fault = injection.fault;
        if (!is_unlucky()) {
            return;
        }
        injection.count_hit(fault.time);
        if (packet->lrh.get(wire::Lrh::vl) == management_vl &&
            kept_.size() >= most_without_credit) {
            ++way.receiver.counters.vl15_dropped;
            packet.reset();
            return;
        }
        const Time now = scheduler().running_time();
        if (fault.kind == Kind::slow) {
            busy_until_ = std::max(busy_until_, now) + Time{uint64_t{packet->size_on_wire()} * 8 *
                                                            std::nano::den / fault.bits_per_second};
        }
        packet->stamp = std::max(now + fault.time, busy_until_);
        if (kept_.empty() && fault.kind != Kind::stall) {
            scheduler().start(timer_, packet->stamp - now);
        }
        kept_.push(std::move(packet));
    }

    void release_due() {
        while (!kept_.empty()) {
            if (const Time wait = kept_.front().stamp - scheduler().running_time(); wait > Time{}) {
                scheduler().start(timer_, wait);
                return;
            }
            line.resume(*this, kept_.pop());
        }
    }

    [[nodiscard]] link::Scheduler& scheduler() const { return injection.site.fabric.scheduler(); }

    link::PacketQueue kept_;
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
        return std::make_shared<Lookout>(injection, way);
    }
}

} // namespace

Effects make_packet_effects(Injection& injection) {
    const fabric::Fabric& fabric = injection.site.fabric;
    const Direction direction = injection.fault.match.direction;
    Effects effects;
    for (const fabric::PortId end : injection.fault.ports) {
        link::Port& near = fabric.port(end);
        link::Port& far = fabric.port(fabric.cable_at(end).other(end));
        const auto* target = fabric.node_as<hca::Adapter>(end.node);
        if ((direction & inward) != 0) {
            effects.push_back(make_effect(injection, {far, near, target, false}));
        }
        if ((direction & outward) != 0) {
            effects.push_back(make_effect(injection, {near, far, target, true}));
        }
    }
    return effects;
}

} // namespace weft::faults
