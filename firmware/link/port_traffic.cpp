// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port's packets: into a VL, onto the cable, and in at the other end.
#include "link/port.hpp"

namespace weft::link {

using wire::Lrh;

Vls& Port::vls() {
    if (!vls_) {
        vls_ = std::make_unique<Vls>([this] { scheduler_.soon(transmitter_); }, all_credits());
        listing_ = std::make_unique<SlowMotion::Listing>(*this);
        scheduler_.slow_motion().ports.push_back(*listing_);
    }
    return *vls_;
}

Taps& Port::taps(Taps::Direction direction) {
    if (!std::exchange(has_taps_, true)) {
        taps_ = std::make_unique<std::array<Taps, 2>>();
    }
    return (*taps_)[direction];
}

[[gnu::noinline]] void Port::send(PacketPtr packet, unsigned input) {
    if (packet->lrh.get(Lrh::vl) == management_vl) {
        send_management(std::move(packet));
        return;
    }
    const unsigned vl = vl_for(input, packet->lrh.get(Lrh::sl));
    if (const auto cause = refusal_of(*packet, vl)) {
        counters.discard(cause);
        return;
    }
    packet->lrh.set(Lrh::vl, vl);
    packet->hops_at_once = 0;
    vls().push(vl, std::move(packet), scheduler_.running_time());
    if (!is_timed_ || !vls_->line.is_awaited(scheduler_.running_time())) {
        scheduler_.soon(transmitter_);
    }
}

bool Port::may_skip_vl(const Packet& packet) const {
    constexpr unsigned deepest = 16; // each hop nests a call, and a forwarding loop never ends
    if (!is_timed_) {
        return packet.hops_at_once != deepest;
    }
    return !vls_->line.is_busy(scheduler_.running_time()) && packet.followers == 0 &&
           management_.empty();
}

void Port::cut_through(PacketPtr&& packet, unsigned input) {
    Packet& passing = *packet;
    const unsigned old_vl = passing.lrh.get(Lrh::vl);
    const unsigned vl = vl_for(input, passing.lrh.get(Lrh::sl));
    if (!vls_ || old_vl == management_vl || !may_skip_vl(passing) ||
        refusal_of(passing, vl) != nullptr ||
        !vls_->pass(vl, passing, arbiter, scheduler_.running_time())) {
        while (passing.followers != 0) {
            send(scheduler_.packets().uncouple(passing), input);
        }
        send(std::move(packet), input);
        return;
    }
    if (vl != old_vl) {
        passing.lrh.set(Lrh::vl, vl);
    }
    ++passing.hops_at_once;
    leave(std::move(packet));
}

void Port::send_at_once(PacketPtr packet) {
    if (state_ == PortState::active) {
        leave(std::move(packet));
    }
}

void Port::pause(unsigned priorities) {
    vls().pause(priorities);
    if (has_data()) {
        scheduler_.soon(transmitter_);
    }
}

/// VL15 has no credits to hold its senders back, so what does not fit is dropped.
void Port::send_management(PacketPtr packet) {
    constexpr uint32_t capacity = 1024;
    if (state_ == PortState::down) {
        counters.discard(&Counters::inactive_discards);
    } else if (management_.size() == capacity) {
        ++counters.vl15_dropped;
    } else {
        management_.push(std::move(packet));
        scheduler_.soon(transmitter_);
    }
}

/// The counter for the reason that the packet may not be sent; null if it may.
Counter Port::refusal_of(const Packet& packet, unsigned vl) const {
    if (state_ != PortState::active) {
        return &Counters::inactive_discards;
    }
    if (packet.sealed_size > bytes(settings.neighbor_mtu)) {
        return &Counters::mtu_discards;
    }
    if (vl >= settings.operational_vls) { // mapping to VL15 is how an SL is forbidden
        return &Counters::vl_discards;
    }
    return has_stalled_ && reaper_->is_stalled(vl) ? &Counters::head_of_queue_discards : nullptr;
}

/// VL15 goes before all data.
PacketPtr Port::next_to_send() {
    if (!management_.empty()) {
        return management_.pop();
    }
    return has_data() ? vls_->pop(arbiter, scheduler_.running_time()) : nullptr;
}

[[gnu::flatten]] void Port::transmit() {
    is_timed_ = is_timed_ && vls_->line.is_timed(scheduler_.running_time());
    bool out_of_credit = true;
    if (is_timed_) {
        out_of_credit = transmit_on_line();
    } else {
        while (PacketPtr packet = next_to_send()) {
            leave(std::move(packet));
        }
    }
    if (is_waiting_ || has_data()) {
        note_backlog(out_of_credit && has_data());
    }
    owner_.drained(*this);
}

/// One packet at a time, so that the VLs are refilled before the arbiter chooses again. Returns
/// whether the line was free and no VL could use it.
bool Port::transmit_on_line() {
    const Time now = scheduler_.running_time();
    Line& line = vls_->line;
    if (!line.is_busy(now)) {
        PacketPtr packet = next_to_send();
        if (!packet) {
            line.idle();
            return true;
        }
        leave(std::move(packet));
    }
    if (!line.is_busy(now)) {
        scheduler_.soon(transmitter_);
    } else if (!has_any()) {
        line.idle();
    } else if (line.await()) {
        scheduler_.calendar().enter_wake(line.free_at(), in_calendar_);
    }
    return false;
}

void Port::note_backlog(bool out_of_credit) {
    count_wait();
    is_waiting_ = out_of_credit;
    if (is_reaped_ || lifetimes_.are_endless()) {
        return;
    }
    if (!reaper_) {
        reaper_ = std::make_unique<Reaper>(scheduler_, *this, *vls_, transmitter_);
    }
    reaper_->reap();
}

void Port::show_to_probes(Taps::Direction direction, Packet& packet) {
    if ((probed_ >> direction & 1) != 0) {
        for (Monitor& probe : scheduler_.probes(direction)) {
            probe.observe(packet);
        }
    }
}

void Port::leave(PacketPtr&& packet) {
    count_sent(*packet);
    if (is_timed_) {
        const uint32_t gap = packet->framing() == wire::Framing::infiniband ? 0 : wire::frame_gap;
        packet->stamp = vls_->line.carry(packet->size_on_wire() + gap, scheduler_.running_time());
    }
    show_to_probes(Taps::outward, *packet);
    if (has_taps_ || packet->is_traced) [[unlikely]] {
        pass_taps(Taps::outward, std::move(packet));
    } else {
        cross(std::move(packet));
    }
}

// NOLINTBEGIN(misc-no-recursion): the taps are met once at each end of the cable
/// A train stays whole unless something here must see its packets.
[[gnu::noinline]] void Port::pass_taps(Taps::Direction direction, PacketPtr&& packet) {
    Taps& own = taps(direction);
    const bool meets_hook = own.fault_hook != nullptr && own.fault_hook->cares_for(*packet);
    const bool is_split = meets_hook || !own.monitors.empty();
    while (packet) {
        PacketPtr first = is_split && packet->followers != 0
                              ? scheduler_.packets().uncouple(*packet)
                              : std::exchange(packet, nullptr);
        for (Monitor& monitor : own.monitors) {
            monitor.observe(*first);
        }
        if (first->is_traced && direction == Taps::outward) {
            owner_.sent_traced(*this, *first);
        }
        if (meets_hook && first->damage == 0) {
            own.fault_hook->meet(first);
        }
        if (first) {
            resume(direction, std::move(first));
        }
    }
}

void Port::resume(Taps::Direction direction, PacketPtr packet) {
    if (direction == Taps::inward) {
        accept(std::move(packet));
    } else if (state_ != PortState::down) {
        packet->stamp = std::max(packet->stamp, scheduler_.running_time() + Time{1});
        cross(std::move(packet));
    }
}

void Port::cross(PacketPtr&& packet) {
    if (!is_timed_) {
        peer_->arrive(std::move(packet));
        return;
    }
    const Time arrival = std::exchange(packet->stamp, scheduler_.running_time());
    packet->hops_at_once = 0;
    if (has_exact_peer_) [[unlikely]] {
        peer_->far_end().carry(std::move(packet), arrival);
    } else {
        scheduler_.calendar().enter_arrival(arrival, peer_in_calendar_, packet.release());
    }
}

void Port::arrive_in_time(PacketPtr&& packet) {
    if (packet->stamp > cut_at_) {
        arrive(std::move(packet));
    }
}

void Port::arrive(PacketPtr&& packet) {
    show_to_probes(Taps::inward, *packet);
    if (is_stand_in_) [[unlikely]] {
        count_received(*packet);
        owner_.receive(*this, packet);
    } else if (has_taps_) [[unlikely]] {
        pass_taps(Taps::inward, std::move(packet));
    } else {
        accept(std::move(packet));
    }
}
// NOLINTEND(misc-no-recursion)

void Port::accept(PacketPtr&& packet) {
    if (packet->damage != 0) [[unlikely]] {
        note_damage(std::exchange(packet, nullptr)->damage - 1);
        return;
    }
    count_received(*packet);
    const unsigned vl = packet->lrh.get(Lrh::vl);
    // An armed port already listens, so that its peer can go active first and lose nothing.
    const bool listens = state_ >= PortState::armed;
    if (vl != management_vl && (!listens || vl >= settings.operational_vls)) {
        counters.receive_errors += listens ? packet->count() : 0;
        packet.reset();
        return;
    }
    if ((packet->framing() != wire::Framing::infiniband) != is_ethernet()) [[unlikely]] {
        counters.receive_errors += packet->count();
        counters.malformed += packet->count();
        packet.reset();
        return;
    }
    if (packet->is_pause()) {
        pauses_->obey(*packet);
        packet.reset();
        return;
    }
    owner_.receive(*this, packet);
    while (packet && packet->followers != 0) {
        scheduler_.packets().uncouple(*packet);
        owner_.receive(*this, packet);
    }
}

void Port::prefetch_arrival(const Packet& packet, unsigned step) const {
    if (step == 0) {
        __builtin_prefetch(packet.credit.buffer());
        __builtin_prefetch(&owner_);
    } else {
        owner_.prefetch(packet, step - 1);
    }
}

void Port::prefetch_sending(unsigned step) const {
    if (step == 0) {
        prefetch(1);
        __builtin_prefetch(&owner_);
        return;
    }
    if (const Packet* next = step <= 2 && vls_ ? vls_->likely_next() : nullptr) {
        __builtin_prefetch(step == 1 ? static_cast<const void*>(next) : next->credit.buffer());
    }
    owner_.prefetch_sender(number_, step - 1);
}

void Port::count_wait() {
    const Time now = scheduler_.running_time();
    counters.transmit_wait += is_waiting_ ? (now - waiting_since_).count() : 0;
    waiting_since_ = now;
}

Counters& Port::current_counters() {
    count_wait();
    if (pauses_) {
        pauses_->count_time();
    }
    return counters;
}

void Port::count_sent(const Packet& packet) {
    const uint64_t count = packet.count();
    counters.transmit_words += packet.size_on_wire() / 4 * count;
    counters.transmit_packets += count;
    (packet.is_multicast() ? counters.multicast_transmit_packets
                           : counters.unicast_transmit_packets) += count;
}

void Port::count_received(const Packet& packet) {
    const uint64_t count = packet.count();
    counters.receive_words += packet.size_on_wire() / 4 * count;
    counters.receive_packets += count;
    (packet.is_multicast() ? counters.multicast_receive_packets
                           : counters.unicast_receive_packets) += count;
}

} // namespace weft::link
