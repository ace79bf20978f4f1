// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/throttle.hpp"

#include "hca/egress.hpp"

namespace weft::hca {

using Level = wire::LevelCongestionSetting;

Throttle::Throttle(Egress& egress, unsigned level)
    : egress_(egress), scheduler_(egress.scheduler()), settings_(*egress.end_port().congestion),
      level_(level), last_tick_(scheduler_.running_time()) {}

/// The timer's ticks are counted when they matter, so an idle flow costs nothing.
unsigned Throttle::index() {
    const Level& level = settings_.levels[level_];
    if (const link::Time period = level.get(Level::timer) * wire::congestion_tick;
        period != link::Time{}) {
        const int64_t ticks = (scheduler_.running_time() - last_tick_) / period;
        last_tick_ += ticks * period;
        index_ -= std::min<int64_t>(ticks, index_);
    }
    index_ = std::min(std::max(index_, level.get(Level::least_index)), settings_.last_index);
    return index_;
}

bool Throttle::slow_down() {
    const Level& level = settings_.levels[level_];
    const unsigned before = index();
    index_ = std::min(before + level.get(Level::increase), settings_.last_index);
    return before < level.get(Level::trigger) && index_ >= level.get(Level::trigger);
}

bool Throttle::holds(Sender& sender) {
    const link::Time wait = ready_at_ - scheduler_.running_time();
    if (wait <= link::Time{}) {
        return false;
    }
    sender.unlink();
    held_.push_back(sender);
    scheduler_.start(timer_, wait);
    return true;
}

/// The injection rate delay is the packet's own time on the wire, shifted and multiplied.
void Throttle::note_sent(const link::Packet& packet) {
    const uint16_t entry = settings_.table[index_];
    const uint64_t picoseconds =
        packet.size_on_wire() * uint64_t{8} * std::pico::den / egress_.port().bits_per_second();
    const uint64_t delay = (picoseconds >> (entry >> 14)) * (entry & 0x3fff);
    ready_at_ = scheduler_.running_time() + link::Time{(picoseconds + delay) / 1000};
}

void Throttle::release() {
    while (!held_.empty()) {
        Sender& sender = held_.front();
        held_.pop_front();
        egress_.request(sender, level_);
    }
}

} // namespace weft::hca
