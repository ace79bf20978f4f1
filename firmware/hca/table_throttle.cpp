// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/table_throttle.hpp"

#include "hca/egress.hpp"

namespace weft::hca {

using Sl = wire::SlCongestionSetting;

TableThrottle::TableThrottle(Egress& egress, unsigned sl)
    : Throttle(egress, sl), settings_(*egress.end_port().congestion),
      tick_(wire::congestion_tick * egress.port().slowdown()) {}

/// Elapsed ticks are applied on demand, not by a timer, so an idle flow costs nothing.
unsigned TableThrottle::index() {
    const Sl& setting = settings_.sls[sl()];
    if (const link::Time period = setting.get(Sl::timer) * tick_; period != link::Time{}) {
        const int64_t ticks = (now() - last_tick_) / period;
        last_tick_ += ticks * period;
        index_ -= std::min<int64_t>(ticks, index_);
    }
    index_ = std::min(std::max(index_, setting.get(Sl::least_index)), settings_.last_index);
    return index_;
}

bool TableThrottle::slow_down() {
    const Sl& setting = settings_.sls[sl()];
    const unsigned before = index();
    index_ = std::min(before + setting.get(Sl::increase), settings_.last_index);
    return before < setting.get(Sl::trigger) && index_ >= setting.get(Sl::trigger);
}

/// The injection rate delay is the packet's own time on the wire, shifted and multiplied.
uint64_t TableThrottle::spacing(uint64_t picoseconds, uint32_t /*bytes*/) {
    const uint16_t entry = settings_.table[index_];
    return picoseconds + ((picoseconds >> (entry >> 14)) * (entry & 0x3fff));
}

} // namespace weft::hca
