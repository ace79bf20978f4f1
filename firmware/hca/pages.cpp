// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/pages.hpp"

#include <algorithm>

namespace weft::hca {

bool Pages::is_valid(const weft_pages& layout, uint64_t length, bool on_demand) {
    const bool has_shape =
        on_demand ? layout.levels != 0 && layout.levels <= WEFT_MAX_PAGED_LEVELS &&
                        layout.page_shift == WEFT_MIN_PAGE_SHIFT
                  : layout.levels <= WEFT_MAX_LEVELS && layout.page_shift >= WEFT_MIN_PAGE_SHIFT &&
                        layout.page_shift <= WEFT_MAX_PAGE_SHIFT &&
                        layout.offset >> layout.page_shift == 0;
    if (!has_shape || layout.root % sizeof(uint64_t) != 0) {
        return false;
    }
    const uint64_t reach = layout.levels == 0
                               ? UINT64_MAX - layout.root
                               : uint64_t{1}
                                     << (layout.page_shift + (layout.levels * WEFT_TABLE_SHIFT));
    return layout.offset <= reach && length <= reach - layout.offset;
}

/// How many pages, from that of `entry` on, follow each other on the bus. One long copy is faster
/// than one for each page.
uint64_t Pages::count_adjacent(uint64_t entry, uint64_t first_page, uint64_t left_in_table) const {
    const uint64_t most = std::min<uint64_t>(left_in_table, 32);
    const auto* entries = memory_->object<const uint64_t>(entry, most);
    uint64_t count = 1;
    while (entries != nullptr && count < most &&
           load_acquire(const_cast<uint64_t&>(entries[count])) ==
               first_page + (count << layout_.page_shift)) {
        ++count;
    }
    return count;
}

[[gnu::noinline]] bool Pages::walk(uint64_t offset) {
    constexpr uint64_t table_size = 1U << WEFT_TABLE_SHIFT;
    uint64_t address = layout_.root;
    uint64_t pages = 0;
    flags_ = WEFT_PAGE_PRESENT | WEFT_PAGE_WRITABLE;
    for (unsigned level = layout_.levels; level-- > 0;) {
        const uint64_t index =
            (offset >> (layout_.page_shift + (level * WEFT_TABLE_SHIFT))) % table_size;
        const uint64_t place = address + (index * sizeof(uint64_t));
        const auto* entry = memory_->object<const uint64_t>(place);
        if (entry == nullptr) {
            return false;
        }
        snapshot(&address, reinterpret_cast<const std::byte*>(entry), sizeof address);
        if (on_demand_ && (level == 0 ? address & WEFT_PAGE_PRESENT : address) == 0) {
            flags_ = 0;
            return false;
        }
        pages = level == 0 ? count_adjacent(place, address, table_size - index) : 0;
    }
    if (on_demand_) {
        flags_ &= address;
        address -= flags_;
    }

    // The translation starts at a 4 KiB boundary, so that it also serves the bytes just before.
    const uint64_t start = offset & ~(HostMemory::page_size - 1);
    const uint64_t page_size = uint64_t{1} << layout_.page_shift;
    const uint64_t within = layout_.levels == 0 ? start : start & (page_size - 1);
    HostMemory::Range range = memory_->find(address + within);
    if (address % HostMemory::page_size != 0 || range.bytes.empty()) {
        return false;
    }
    if (layout_.levels != 0) {
        range.bytes =
            range.bytes.first(std::min<uint64_t>(range.bytes.size(), (pages * page_size) - within));
    }
    recent_ = {start, range.bytes, range.writable && (flags_ & WEFT_PAGE_WRITABLE) != 0,
               range.place};
    epoch_ = memory_->epoch();
    return true;
}

/// The driver may have supplied the page in the meantime. That still counts as missing, so that the
/// access is simply tried again.
std::optional<uint64_t> Pages::missing(uint64_t offset, bool writing) {
    const unsigned needed = WEFT_PAGE_PRESENT | (writing ? WEFT_PAGE_WRITABLE : 0);
    recent_ = {};
    return on_demand_ && (!at(offset, writing).empty() || (flags_ & needed) != needed)
               ? std::optional{offset + layout_.offset}
               : std::nullopt;
}

} // namespace weft::hca
