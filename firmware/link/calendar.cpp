// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/port.hpp"

#include <numeric>

namespace weft::link {

[[gnu::noinline]] void Calendar::enter_slowly(Time due, Event event) {
    next_ = std::min(next_, due);
    if (!wheel_.reaches(due)) {
        later_.push({due, ++laters_entered_, event});
        return;
    }
    Events& slot = slots_[Wheel::slot_of(due)];
    if (slot.empty()) {
        wheel_.use(Wheel::slot_of(due));
        if (!spares_.empty()) {
            slot = std::move(spares_.back());
            spares_.pop_back();
        }
    }
    slot.push_back(event);
}

void Calendar::fire_next() {
    take_events_of(next_);
    wheel_.start = next_;
    next_ = std::min(wheel_.first(), later_.empty() ? Time::max() : later_.top().due);
    sort_batch();
    run_batch();
}

void Calendar::take_events_of(Time time) {
    batch_.clear();
    if (!later_.empty() && later_.top().due == time) [[unlikely]] {
        for (scratch_.clear(); !later_.empty() && later_.top().due == time; later_.pop()) {
            scratch_.push_back(later_.top().event);
        }
        take(scratch_);
    }
    if (Events& slot = slots_[Wheel::slot_of(time)]; wheel_.reaches(time) && !slot.empty()) {
        take(slot);
        slot.clear();
        spares_.push_back(std::exchange(slot, {}));
        wheel_.free(Wheel::slot_of(time));
    }
}

/// Credit can be added in any order, and is an event for its port only if a VL waits for it.
void Calendar::take(const Events& events) {
    constexpr size_t ahead = 24;
    for (const Event& event : events) {
        if (const size_t later = &event - events.data() + ahead; later < events.size()) {
            __builtin_prefetch(events[later].object);
        }
        if (event.blocks == 0 || static_cast<Credits*>(event.object)->add_quietly(event.blocks)) {
            batch_.push_back(event);
            if (event.kind() == wake) {
                ports_[event.key / 2]->prefetch(0);
            }
        }
    }
}

/// A stable sort, since packets can leave for one port in the same nanosecond: by insertion if the
/// events are few, and else by radix.
void Calendar::sort_batch() {
    constexpr size_t few = 40;
    if (batch_.size() <= few) {
        for (size_t sorted = 1; sorted < batch_.size(); ++sorted) {
            const Event event = batch_[sorted];
            size_t place = sorted;
            for (; place != 0 && batch_[place - 1].key > event.key; --place) {
                batch_[place] = batch_[place - 1];
            }
            batch_[place] = event;
        }
        return;
    }
    constexpr unsigned digit_bits = 6;
    scratch_.resize(batch_.size());
    for (unsigned shift = 0; key_of(ports_.size(), arrival) >> shift != 0; shift += digit_bits) {
        std::array<uint32_t, 1 << digit_bits> places{};
        for (const Event& event : batch_) {
            ++places[(event.key >> shift) % places.size()];
        }
        std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
        for (const Event& event : batch_) {
            scratch_[places[(event.key >> shift) % places.size()]++] = event;
        }
        batch_.swap(scratch_);
    }
}

/// Most of a hop's time would go in waiting for memory. So before some events are run, all of them
/// follow their pointers a step at a time, and the loads of each step overlap. Only a large
/// fabric's nodes are worth that; in a small one, they are in the cache.
[[gnu::noinline]] void Calendar::prefetch(std::span<const Event> events) const {
    constexpr size_t ports_that_fit = 4096;
    const unsigned steps = ports_.size() > ports_that_fit ? 6 : 0;
    for (unsigned step = 0; step < steps; ++step) {
        for (const Event& event : events) {
            const Port& port = *ports_[event.key / 2];
            event.kind() == arrival
                ? port.prefetch_arrival(*static_cast<const Packet*>(event.object), step)
                : port.prefetch_sending(step);
        }
    }
}

[[gnu::flatten]] void Calendar::run_batch() {
    constexpr size_t at_once = 32;
    for (std::span<const Event> left = batch_; !left.empty();) {
        const std::span<const Event> events = left.first(std::min(left.size(), at_once));
        left = left.subspan(events.size());
        const std::span<const Event> next = left.empty() ? slots_[Wheel::slot_of(next_)] : left;
        for (const Event& event : next.first(std::min(next.size(), at_once))) {
            __builtin_prefetch(event.object);
            if (event.blocks == 0 || !left.empty()) {
                ports_[event.key / 2]->prefetch(0);
            }
        }
        prefetch(events);
        for (const Event& event : events) {
            Port& port = *ports_[event.key / 2];
            if (event.kind() == arrival) {
                port.arrive_in_time(PacketPtr{static_cast<Packet*>(event.object)});
            } else {
                port.transmit();
            }
        }
    }
}

void Calendar::for_each_packet(const std::function<void(const Packet&)>& visit) const {
    const auto look_at = [&](const Event& event) {
        if (event.kind() == arrival) {
            visit(*static_cast<const Packet*>(event.object));
        }
    };
    for (const Events& slot : slots_) {
        std::ranges::for_each(slot, look_at);
    }
    std::ranges::for_each(later_.c, look_at, &Later::event);
}

} // namespace weft::link
