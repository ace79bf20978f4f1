// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/gate.hpp"

#include "hca/queue_pair.hpp"

namespace weft::faults {
namespace {

constexpr unsigned no_opcode = 256;

unsigned opcode_index(const link::Packet& packet) {
    return packet.framing() == wire::Framing::opaque ? no_opcode : raw(packet.opcode());
}

bool has_opcode(const Match& match, unsigned index) {
    return index == no_opcode ? !match.qp && !match.is_of_users && match.opcodes.all()
                              : match.opcodes[index];
}

} // namespace

Gate::Lookout::Lookout(const Match& match, link::Port& port, link::Taps::Direction direction,
                       const hca::Adapter* hca)
    : match_(match) {
    auto* gate = dynamic_cast<Gate*>(port.taps(direction).fault_hook);
    gate_ =
        gate != nullptr ? gate->shared_from_this() : std::make_shared<Gate>(port, direction, hca);
    gate_->lookouts_.push_back(*this);
    gate_->index(match);
}

Gate::Lookout::~Lookout() {
    unlink();
    gate_->is_stale_ = true;
}

void Gate::Lookout::let_go(link::PacketPtr packet) {
    gate_->pass(std::next(gate_->lookouts_.iterator_to(*this)), packet);
    if (packet) {
        bypass(std::move(packet));
    }
}

Gate::Gate(link::Port& port, link::Taps::Direction direction, const hca::Adapter* hca)
    : port_(port), direction_(direction), hca_(hca) {
    port.taps(direction).fault_hook = this;
}

void Gate::index(const Match& match) {
    Sieve& of_many = match.is_of_users ? of_users_ : of_any_qp_;
    Sieve& sieve = match.qp ? by_qp_[*match.qp] : of_many;
    for (unsigned opcode = 0; opcode < sieve.size(); ++opcode) {
        sieve[opcode] |= has_opcode(match, opcode) ? match.vls : 0;
    }
}

bool Gate::cares_for(const link::Packet& packet) {
    if (std::exchange(is_stale_, false)) {
        of_any_qp_ = of_users_ = {};
        by_qp_.clear();
        for (const Lookout& each : lookouts_) {
            index(each.match_);
        }
    }
    const auto is_caught_by = [&](const Sieve& sieve) {
        return (sieve[opcode_index(packet)] >> packet.lrh.get(wire::Lrh::vl) & 1) != 0;
    };
    if (is_caught_by(of_any_qp_) || (is_caught_by(of_users_) && is_of_a_user(packet))) {
        return true;
    }
    const auto of_its_qp = by_qp_.find(qp_of(packet));
    return of_its_qp != by_qp_.end() && is_caught_by(of_its_qp->second);
}

void Gate::pass(link::List<Lookout>::iterator first, link::PacketPtr& packet) {
    for (; packet && packet->damage == 0 && first != lookouts_.end(); ++first) {
        if (matches(first->match_, *packet)) {
            first->meet(packet);
        }
    }
}

void Gate::cut() {
    for (Lookout& each : lookouts_) {
        each.cut();
    }
}

link::Time Gate::latency() const {
    link::Time sum{};
    for (const Lookout& each : lookouts_) {
        sum += each.latency();
    }
    return sum;
}

bool Gate::matches(const Match& match, const link::Packet& packet) const {
    return has_opcode(match, opcode_index(packet)) &&
           (match.vls >> packet.lrh.get(wire::Lrh::vl) & 1) != 0 &&
           (!match.qp || qp_of(packet) == *match.qp) &&
           (!match.is_of_users || is_of_a_user(packet));
}

/// At an HCA, its own QP. At a switch, the destination.
uint32_t Gate::qp_of(const link::Packet& packet) const {
    if (hca_ == nullptr || direction_ == link::Taps::inward) {
        return raw(packet.bth.get(wire::Bth::destination));
    }
    return packet.traits()(wire::has_deth) ? raw(packet.deth.get(wire::Deth::source))
                                           : packet.sender;
}

bool Gate::is_of_a_user(const link::Packet& packet) const {
    const hca::QueuePair* qp = hca_->find_qp(qp_of(packet));
    return qp != nullptr && !qp->is_kernels();
}

} // namespace weft::faults
