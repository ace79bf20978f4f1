// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What is on its way along the cables that take time: packets, credits, and the moments at which
// lines become free.
//
// The events of one nanosecond happen in the order of their ports, whatever the order in which they
// were entered, and nothing is entered for the present. So within a nanosecond no node affects
// another, and a fabric gives the same results however it is divided among threads.
#pragma once

#include "link/wheel.hpp"

#include <functional>
#include <queue>
#include <span>
#include <vector>

namespace weft::link {

class Credits;
class Port;
struct Packet;

class Calendar {
  public:
    /// Returns the number that the port has here. Ports are ordered by it.
    uint32_t add(Port& port) {
        ports_.push_back(&port);
        return ports_.size() - 1;
    }

    // Each `due` must be later than the last time that was fired.

    /// The calendar owns the packet until it arrives at the port.
    void enter_arrival(Time due, uint32_t port, Packet* packet) {
        enter(due, {key_of(port, arrival), 0, packet});
    }
    void enter_credit(Time due, uint32_t port, Credits& credits, uint32_t blocks) {
        enter(due, {key_of(port, wake), blocks, &credits});
    }
    /// Has the port look for a packet to send.
    void enter_wake(Time due, uint32_t port) { enter(due, {key_of(port, wake), 0, nullptr}); }

    /// The time of the first event; Time::max() if there is none.
    [[nodiscard]] Time next() const { return next_; }
    /// How many events there are at that time, unless it is far ahead.
    [[nodiscard]] size_t count_at(Time time) const { return slots_[Wheel::slot_of(time)].size(); }
    /// Brings about the events that are due by `now`.
    void fire() {
        while (next_ <= now) {
            fire_next();
        }
        wheel_.start = std::max(wheel_.start, now);
    }
    void for_each_packet(const std::function<void(const Packet&)>& visit) const;

    Time now{};

  private:
    enum Kind : uint8_t { arrival, wake };

    struct Event {
        uint32_t key;
        uint32_t blocks; ///< of credit, which may wake the port
        void* object;    ///< the Packet, the Credits or null

        [[nodiscard]] Kind kind() const { return Kind(key % 2); }
    };
    using Events = std::vector<Event>;

    struct Later {
        Time due;
        uint64_t order;
        Event event;

        bool operator<(const Later& other) const {
            return std::pair{other.due, other.order} < std::pair{due, order};
        }
    };
    struct Laters : std::priority_queue<Later> {
        using priority_queue::c;
    };

    static uint32_t key_of(uint32_t port, Kind kind) { return (2 * port) + kind; }

    void enter(Time due, Event event) {
        Events& slot = slots_[Wheel::slot_of(due)];
        if (wheel_.reaches(due) && slot.size() != slot.capacity()) [[likely]] {
            slot.push_back(event);
        } else {
            enter_slowly(due, event);
        }
    }
    void enter_slowly(Time due, Event event);
    void fire_next();
    void take_events_of(Time time);
    void take(const Events& events);
    void sort_batch();
    void prefetch(std::span<const Event> events) const;
    void run_batch();

    Time next_ = Time::max();
    Wheel wheel_;
    std::vector<Events> slots_{Wheel::slots}; ///< one that is not in use has no capacity
    std::vector<Events> spares_;              ///< the latest is likeliest to be in the cache
    Laters later_;
    uint64_t laters_entered_ = 0;
    std::vector<Port*> ports_;
    Events batch_; ///< the events of the nanosecond that is being fired
    Events scratch_;
};

} // namespace weft::link
