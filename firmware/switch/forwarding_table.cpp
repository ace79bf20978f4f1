// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "switch/forwarding_table.hpp"

namespace weft::switching {
namespace {

using wire::Mad;
using wire::MadStatus;

/// Gets or sets one block, whose entry i is table[first + i * stride].
template <class Entry>
void access_block(management::Request request, std::vector<Entry>& table, size_t first,
                  size_t stride, Entry unset) {
    constexpr size_t count = Mad::entries<Entry>;
    if (request.is_set()) {
        table.resize(std::max(table.size(), first + ((count - 1) * stride) + 1), unset);
    }
    for (size_t i = 0, at = first; i < count; ++i, at += stride) {
        if (request.is_set()) {
            table[at] = request.mad.entry<Entry>(i);
        }
        request.mad.set_entry(i, at < table.size() ? table[at] : unset);
    }
}

} // namespace

MadStatus LinearTable::access(management::Request request) {
    const size_t first = request.modifier() * Mad::entries<uint8_t>;
    if (first >= capacity) {
        return MadStatus::invalid_field;
    }
    access_block(request, ports_, first, 1, no_route);
    return MadStatus::ok;
}

MadStatus MulticastTable::access(management::Request request) {
    const size_t first = (request.modifier() & 0x1ff) * Mad::entries<uint16_t>;
    const unsigned position = request.modifier() >> 28;
    if (first >= capacity || position >= masks_per_lid_) {
        return MadStatus::invalid_field;
    }
    access_block(request, masks_, index(first, position), masks_per_lid_, uint16_t{0});
    return MadStatus::ok;
}

} // namespace weft::switching
