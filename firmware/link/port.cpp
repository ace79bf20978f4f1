// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port's link: cabling, training and states.
#include "link/port.hpp"

namespace weft::link {

Port::Port(Scheduler& scheduler, PortOwner& owner, unsigned number, Rates supported)
    : scheduler_(scheduler), owner_(owner), number_(number), settings{.enabled = supported},
      supported_(supported) {}

Port::Port(Scheduler& scheduler, FarEnd& owner, Rates supported)
    : Port(scheduler, owner, 1, supported) {
    is_stand_in_ = true;
}

PhysicalState Port::physical_state() const {
    if (!is_willing()) {
        return PhysicalState::disabled;
    }
    return state_ == PortState::down ? PhysicalState::polling : PhysicalState::link_up;
}

/// If a slowed link has trained below its best width or speed, its pace drops in proportion.
uint64_t Port::bits_per_second() const {
    constexpr uint64_t mega = 1'000'000;
    return is_slowed()
               ? cable_.pace * (active_.bits_per_second() / mega) / (best_.bits_per_second() / mega)
               : active_.bits_per_second();
}

void Port::make_ethernet(Mac mac) {
    activate_by_itself();
    is_ethernet_ = true;
    mac_ = mac;
    pauses_ = std::make_unique<Pauses>(scheduler_, *this);
}

void Port::connect(Port& other, const Cable& cable) {
    disconnect();
    other.disconnect();
    peer_ = &other;
    other.peer_ = this;
    peer_in_calendar_ = other.in_calendar_;
    other.peer_in_calendar_ = in_calendar_;
    cable_ = other.cable_ = cable;
    settings.neighbor_mtu = other.settings.neighbor_mtu = cable.mtu;
    tell_peer();
    other.tell_peer();
    train();
}

void Port::change_cable(const Cable& cable) {
    const bool renegotiates = cable.rates != cable_.rates || cable.mtu != cable_.mtu;
    for (Port* end : {this, peer_}) {
        end->cable_ = cable;
        end->settings.neighbor_mtu = std::min(end->settings.neighbor_mtu, cable.mtu);
        end->time_line();
    }
    if (renegotiates) {
        retrain();
    }
}

void Port::disconnect() {
    drop_link();
    if (Port* other = std::exchange(peer_, nullptr)) {
        other->peer_ = nullptr;
        owner_.peer_changed(*this);
        other->owner_.peer_changed(*other);
    }
}

void Port::set_powered(bool powered) {
    if (std::exchange(powered_, powered) != powered) {
        retrain();
    }
}

void Port::set_disabled(bool disabled) {
    disabled_ = disabled;
    retrain();
}

/// A stand-in has no taps, so a fault at a far end in another shard shows only at that end.
Time Port::round_trip() const {
    if (state_ == PortState::down || peer_ == nullptr) {
        return {};
    }
    Time time = 2 * cable_.delay();
    for (const Port* end : std::array<const Port*, 2>{this, peer_}) {
        for (const Taps& each : end->taps_ ? std::span<Taps>{*end->taps_} : std::span<Taps>{}) {
            time += each.fault_hook != nullptr ? each.fault_hook->latency() : Time{};
        }
    }
    return time;
}

void Port::retrain() {
    drop_link();
    tell_peer();
    train();
}

void Port::reset() {
    settings = {.enabled = supported_, .neighbor_mtu = cable_.mtu};
    arbiter = {};
    counters = {};
    lifetimes_ = {};
    sl_to_vl_ = {};
    stop_reaping();
    disabled_ = false;
}

void Port::renegotiate() {
    if (state_ == PortState::down || negotiate() != active_) {
        retrain();
    } else if (peer_->is_stand_in_) {
        peer_->far_end().offer_may_differ();
    }
}

Rates Port::offer() const {
    Rates rates = is_willing() ? cable_.rates & settings.enabled : Rates{0, 0};
    for (const Restriction& restriction : restrictions_) {
        rates = rates & restriction.rates;
    }
    return rates;
}

void Port::tell_peer() {
    if (peer_ != nullptr) {
        peer_->owner_.peer_changed(*peer_);
    }
}

void Port::train() {
    if (peer_ == nullptr) {
        return;
    }
    const Rates rate = negotiate();
    if (!rate.any()) {
        return;
    }
    for (Port* end : {this, peer_}) {
        end->active_ = rate;
        end->best_ = (supported_ & peer_->supported_ & cable_.rates).best();
        end->settings.neighbor_mtu = cable_.mtu;
        end->time_line();
        end->set_state(activates_itself_ || peer_->activates_itself_ ? PortState::active
                                                                     : PortState::init);
    }
}

void Port::drop_link() {
    if (state_ == PortState::down) {
        return;
    }
    for (Port* end : {this, peer_}) {
        Counters& count = end->current_counters();
        ++count.link_downs;
        for (; !end->management_.empty(); end->management_.pop()) {
            count.discard(&Counters::inactive_discards);
        }
        if (end->vls_) {
            count.discard(&Counters::inactive_discards, end->vls_->discard_all());
            end->vls_->line.cut();
        }
        end->cut_at_ = scheduler_.running_time();
        for (const Taps::Direction direction : {Taps::outward, Taps::inward}) {
            if (end->taps_ && end->taps(direction).fault_hook != nullptr) {
                end->taps(direction).fault_hook->cut();
            }
        }
        if (end->pauses_) {
            end->pauses_->forget();
        }
        end->stop_reaping();
        end->is_waiting_ = false;
        end->set_state(PortState::down);
        end->owner_.drained(*end);
    }
}

/// Repeated errors cause a link error recovery, which does not change the port's state. As in the
/// specification, the error count goes up with each damaged packet and down with each good one.
void Port::note_damage(unsigned symbols) {
    constexpr unsigned symbols_for_a_recovery = 64;
    ++counters.receive_errors;
    ++counters.damaged;
    if (symbols == 0) {
        return;
    }
    counters.symbol_errors += symbols;
    const uint64_t good =
        counters.receive_packets - std::exchange(received_at_damage_, counters.receive_packets);
    marginal_errors_ = marginal_errors_ - std::min<uint64_t>(good, marginal_errors_) + 1;
    symbols_since_recovery_ = std::min(symbols_since_recovery_ + symbols, symbols_for_a_recovery);

    const bool lost_integrity = marginal_errors_ > settings.local_physical_errors;
    if (lost_integrity) {
        marginal_errors_ = 0;
        ++counters.link_integrity_errors;
        owner_.integrity_lost(*this);
    }
    if (lost_integrity || symbols_since_recovery_ == symbols_for_a_recovery) {
        symbols_since_recovery_ = 0;
        ++counters.link_recoveries;
        ++peer_->counters.link_recoveries;
        if (peer_->is_stand_in_) {
            peer_->far_end().link_recovered();
        }
    }
}

bool Port::may_enter(PortState next) const {
    switch (next) {
    case PortState::no_change:
    case PortState::down:
        return true;
    case PortState::armed:
        return state_ == PortState::init;
    case PortState::active:
        return state_ == PortState::armed;
    default:
        return false;
    }
}

void Port::enter(PortState next) {
    if (next == PortState::down) {
        retrain();
    } else if (next != PortState::no_change) {
        set_state(next);
    }
}

void Port::set_state(PortState next) { owner_.state_changed(*this, std::exchange(state_, next)); }

void Port::set_timing(Time delay, uint64_t cuts_through_from) {
    delay_ = delay;
    cuts_through_from_ = std::max<uint64_t>(cuts_through_from, 1);
    time_line();
    if (peer_ != nullptr) {
        peer_->time_line();
    }
}

void Port::time_line() {
    if (peer_ == nullptr || is_stand_in_ || (!is_timed_ && !is_paced())) {
        return;
    }
    is_timed_ = true;
    vls().line.set_timing(
        is_paced() ? bits_per_second() : 0, cable_.delay() + delay_ + peer_->delay_,
        peer_->has_exact_timing() && bits_per_second() >= peer_->cuts_through_from_,
        cut_at_ + Time{1});
    has_exact_peer_ = has_exact_timing() && peer_->is_stand_in_;
    const Time delay = credit_delay();
    vls_->return_credit_by({delay != Time{} ? &scheduler_.calendar() : nullptr, in_calendar_,
                            static_cast<uint32_t>(delay.count())});
    scheduler_.soon(transmitter_);
}

/// If a cable holds less than 8 KiB in flight, its VLs have credit to spare, so in a lab credit
/// returns at once. On Ethernet, credits stand for nothing that travels.
Time Port::credit_delay() const {
    constexpr uint64_t least_bytes = Credits::buffer_blocks * block_size / 16;
    const Time delay = is_paced() && !is_ethernet() ? cable_.delay() : Time{};
    if (has_exact_timing()) {
        return std::max(delay, Time{1});
    }
    return delay.count() * (bits_per_second() / 8) / std::nano::den >= least_bytes ? delay : Time{};
}

void Port::set_sl_to_vl(unsigned input, SlToVl table) {
    if (input >= sl_to_vl_.size()) {
        sl_to_vl_.resize(input + 1, default_sl_to_vl());
    }
    sl_to_vl_[input] = table;
}

void Port::end_stalls() {
    if (std::exchange(has_stalled_, false)) {
        reaper_->end_stalls();
    }
}

void Port::stop_reaping() {
    reaper_.reset();
    is_reaped_ = has_stalled_ = false;
}

void Port::set_lifetimes(Lifetimes lifetimes) {
    if (std::exchange(lifetimes_, lifetimes) != lifetimes) {
        stop_reaping();
        if (has_data()) {
            scheduler_.soon(transmitter_);
        }
    }
}

} // namespace weft::link
