// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/arbiter.hpp"

#include "link/credits.hpp"

namespace weft::link {

Arbiter::Arbiter() {
    Entries equal;
    for (uint8_t vl = 0; Entry& entry : equal) {
        entry = {.vl = vl++, .weight = 64};
    }
    program(low, equal);
}

void Arbiter::program(Priority priority, const Entries& entries) {
    Table& table = tables_[priority];
    table = {.entries = entries, .weight_left = entries[0].weight};
    for (const Entry& entry : entries) {
        if (entry.weight != 0) {
            table.vls |= static_cast<uint16_t>(1U << entry.vl);
        }
    }
    served_ = tables_[low].vls | tables_[high].vls;
}

unsigned Arbiter::pick(unsigned ready) {
    constexpr uint8_t no_limit = 255;
    const bool low_is_due =
        high_limit != no_limit && high_blocks_ > high_limit * (4096 / block_size);
    const bool high_is_ready = (ready & tables_[high].vls) != 0;
    const bool low_is_ready = (ready & tables_[low].vls) != 0;
    picked_ = high_is_ready && !(low_is_due && low_is_ready) ? high : low;
    return tables_[picked_].pick(ready);
}

void Arbiter::charge(uint32_t blocks) {
    Table& table = tables_[picked_];
    table.weight_left = static_cast<int16_t>(table.weight_left - static_cast<int>(blocks));
    high_blocks_ = picked_ == high ? high_blocks_ + blocks : 0;
}

/// An entry keeps its turn while it has any weight left, even less than a packet's.
unsigned Arbiter::Table::pick(unsigned ready) {
    while (weight_left <= 0 || (ready >> entries[position].vl & 1) == 0) {
        position = (position + 1) % table_size;
        weight_left = entries[position].weight;
    }
    return entries[position].vl;
}

} // namespace weft::link
