// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Memory protection. Every byte that the HCA reads or writes for a work request is named by a key,
// and the key's region or window says who may touch which addresses, and how.
#pragma once

#include "hca/limits.hpp"
#include "hca/pages.hpp"
#include "hca/table.hpp"
#include "link/prefetch.hpp"
#include "wire/types.hpp"

namespace weft::hca {

/// Who is asking, and for what. No access bit at all is a local read.
struct Right {
    uint32_t pd;
    uint32_t qp;
    uint32_t access;
    bool in_order = false; ///< whether what is written must appear in the order of its addresses

    [[nodiscard]] bool is_remote() const {
        return (access & ~uint32_t{WEFT_ACCESS_LOCAL_WRITE}) != 0;
    }
};

/// A memory region, or a window onto part of one.
struct Region {
    Key key{};
    weft_key_type type = WEFT_KEY_REGION;
    bool valid = false;
    uint32_t pd = 0;
    uint32_t access = 0;
    uint64_t iova = 0; ///< the address that users of the key give to the first byte
    uint64_t length = 0;
    uint64_t start = 0; ///< the first byte's offset in `pages`
    Pages pages;
    IndirectMemory* indirect = nullptr; ///< if set, it takes the place of `pages`

    uint32_t users = 0;       ///< the windows that are bound to this region
    Region* parent = nullptr; ///< the region that this window is bound to
    uint32_t qp = 0;          ///< the only QP that may use this window of type 2
    uint64_t table = 0;       ///< where this fast region keeps its page list
    uint32_t max_pages = 0;

    [[nodiscard]] bool is_window() const {
        return type == WEFT_KEY_WINDOW_1 || type == WEFT_KEY_WINDOW_2;
    }
    [[nodiscard]] bool is_null() const { return type == WEFT_KEY_NULL; }
    [[nodiscard]] bool covers(uint64_t address, uint64_t size) const {
        return address >= iova && address - iova <= length && size <= length - (address - iova);
    }
    [[nodiscard]] uint64_t offset_of(uint64_t address) const { return address - iova + start; }
    std::span<std::byte> at(uint64_t address, bool writing) {
        return pages.at(offset_of(address), writing);
    }
};

/// The counters and the last failure of accesses to registered memory.
struct DmaRecord {
    std::array<uint64_t, WEFT_DEVICE_COUNTERS> counters{};
    /// The page fault of the last access that failed; empty if it failed for another reason.
    std::optional<weft_page_fault> fault;

    void count(HostMemory::Place place, bool writing, uint64_t bytes) {
        counters[(2 * raw(place)) + (writing ? 1 : 0)] += bytes;
    }
};

class Keys {
  public:
    Keys(HostMemory& memory, HostMemory& own_memory) : memory_(memory), own_memory_(own_memory) {}

    /// The region of a valid key that grants `right`, whatever the addresses; or null.
    [[nodiscard]] Region* find(Key key, Right right) const {
        recent_ = raw(key) >> WEFT_KEY_SHIFT;
        Region* region = regions_.find(recent_);
        if (region == nullptr || region->key != key || !region->valid ||
            (region->pd != right.pd && !region->is_null()) ||
            (region->access & right.access) != right.access) {
            return nullptr;
        }
        if (region->is_window() &&
            (!right.is_remote() || (region->type == WEFT_KEY_WINDOW_2 && region->qp != right.qp))) {
            return nullptr;
        }
        return region;
    }

    [[nodiscard]] Region* find(Key key, Right right, uint64_t address, uint64_t size) const {
        Region* region = find(key, right);
        return region != nullptr && region->covers(address, size) ? region : nullptr;
    }

    /// Loads the region that was last used into the cache, in steps 0 and 1.
    void prefetch(unsigned step) const {
        step == 0 ? regions_.prefetch(recent_) : link::prefetch(regions_.find(recent_), 64);
    }

    /// Whether any key has ever been paged on demand.
    [[nodiscard]] bool may_fault() const { return may_fault_; }

    weft_cmd_status create(Key key, const weft_create_key& request);
    weft_cmd_status destroy(Key key);

    // Work requests that change keys. Each says whether it succeeded; `by` is the QP's identity.
    bool register_fast(const weft_register_segment& request, Right by);
    bool bind(const weft_bind_segment& request, Right by);
    bool invalidate(Key key, Right by);

    mutable DmaRecord record;

  private:
    [[nodiscard]] bool copy_list(uint64_t from, uint64_t to, uint64_t entries) const;
    [[nodiscard]] Region* owned(Key key, Right by) const;

    HostMemory& memory_;
    HostMemory& own_memory_;
    bool may_fault_ = false;
    mutable uint32_t recent_ = 0; ///< the index of the last key that was looked up
    Table<Region, limits::keys> regions_;
};

} // namespace weft::hca
