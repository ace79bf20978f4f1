// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/injection.hpp"

namespace weft::faults {

Injection::Injection(Site& where, Fault what, unsigned id, uint64_t seed)
    : site(where), fault(std::move(what)), number(id), random(fault.seed.value_or(seed)) {
    if (!site.fabric.is_here(node())) {
        return;
    }
    for (const uint32_t each : fault.nodes) { // now, since shards may not change the map
        site.power_cuts.try_emplace(each);
    }
    if (fault.at == link::Time{}) {
        arm();
    } else {
        wait_for(fault.at);
    }
}

void Injection::wait_for(link::Time time) {
    due_ = scheduler().now() + time;
    scheduler().start(timer_, time);
}

void Injection::announce() const {
    if (site.announces_changes) {
        site.fabric.announce(node(), Changed{number, state_});
    }
}

void Injection::take_step() {
    if (state_ == State::active) {
        end();
    } else if (is_armed_) {
        start();
    } else {
        arm();
    }
}

void Injection::arm() {
    is_armed_ = true;
    if (is_of_packets(fault.kind) || fault.after != 0) {
        at_lines_ = make_packet_effects(*this);
    }
    if (fault.nth != 0 && fault.kind != Kind::verb_error) {
        triggers_ = make_send_triggers(*this);
    } else if (fault.after == 0) {
        start();
    }
}

void Injection::start() {
    state_ = State::active;
    seen_ = 0;
    triggers_.clear();
    if (fault.duration) {
        wait_for(*fault.duration);
    }
    if (!is_of_packets(fault.kind)) {
        at_lines_.clear();
        others_ = make_node_effects(*this);
    }
    announce();
    if (at_lines_.empty() && others_.empty()) {
        end();
    }
}

void Injection::end() {
    const bool was_active = std::exchange(state_, State::over) == State::active;
    timer_.stop();
    last_timer_.stop();
    stepper_.unlink();
    at_lines_.clear();
    others_.clear();
    triggers_.clear();
    if (was_active) {
        announce();
    }
}

/// Once triggered, a packet fault hits the very next packet. Others start at the end of the turn.
bool Injection::notice_packet() {
    if (state_ != State::waiting) {
        return may_hit();
    }
    if (fault.after != 0 && ++seen_ == fault.after) {
        is_of_packets(fault.kind) ? start() : step_soon();
    }
    return false;
}

void Injection::count_hit(link::Time aftermath) {
    if (++hits_ == fault.count) {
        end_after(aftermath);
    }
}

} // namespace weft::faults
