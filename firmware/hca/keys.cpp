// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/keys.hpp"

#include <algorithm>
#include <utility>

namespace weft::hca {
namespace {

constexpr uint32_t remote_changes = WEFT_ACCESS_REMOTE_WRITE | WEFT_ACCESS_REMOTE_ATOMIC;

constexpr uint32_t number_of(Key key) { return raw(key) >> WEFT_KEY_SHIFT; }

/// Remote write and remote atomic access both require local write access.
bool is_consistent(uint32_t access) {
    return (access & ~uint32_t{WEFT_ACCESS_ALL}) == 0 &&
           ((access & remote_changes) == 0 || (access & WEFT_ACCESS_LOCAL_WRITE) != 0);
}

uint64_t first_address(uint64_t address, uint32_t access) {
    return (access & WEFT_ACCESS_ZERO_BASED) != 0 ? 0 : address;
}

void make_free(Region& region) {
    region.valid = false;
    if (region.parent != nullptr) {
        --std::exchange(region.parent, nullptr)->users;
    }
}

bool is_valid(const weft_create_key& request) {
    switch (request.type) {
    case WEFT_KEY_REGION:
    case WEFT_KEY_PAGED:
    case WEFT_KEY_OWN:
        return is_consistent(request.access) &&
               Pages::is_valid(request.pages, request.length, request.type == WEFT_KEY_PAGED) &&
               (request.length == 0 || request.length - 1 <= UINT64_MAX - request.iova);
    case WEFT_KEY_PHYSICAL:
        return is_consistent(request.access);
    case WEFT_KEY_NULL:
        return is_consistent(request.access) &&
               (request.access & ~uint32_t{WEFT_ACCESS_LOCAL_WRITE | WEFT_ACCESS_REMOTE_WRITE}) ==
                   0;
    case WEFT_KEY_FAST:
        return request.max_pages >= 1 && request.max_pages <= limits::fast_pages;
    case WEFT_KEY_WINDOW_1:
    case WEFT_KEY_WINDOW_2:
        return true;
    default:
        return false;
    }
}

} // namespace

weft_cmd_status Keys::create(Key key, const weft_create_key& request) {
    if (!regions_.is_free(number_of(key))) {
        return WEFT_CMD_BAD_OBJECT;
    }
    if (!is_valid(request)) {
        return WEFT_CMD_BAD_PARAMETER;
    }
    Region& region = regions_.emplace(number_of(key));
    region.key = key;
    region.type = static_cast<weft_key_type>(request.type);
    may_fault_ |= region.type == WEFT_KEY_PAGED;
    region.pd = request.pd;
    region.access = request.access;
    region.valid = region.type != WEFT_KEY_FAST && !region.is_window();
    if (region.type == WEFT_KEY_PHYSICAL) {
        region.length = UINT64_MAX;
        region.pages = {memory_, {.page_shift = WEFT_MIN_PAGE_SHIFT}};
    } else if (region.is_null()) {
        region.length = UINT64_MAX;
    } else if (region.type == WEFT_KEY_FAST) {
        region.table = request.pages.root;
        region.max_pages = request.max_pages;
    } else if (!region.is_window()) {
        region.iova = first_address(request.iova, request.access);
        region.length = request.length;
        region.indirect = memory_.indirect_at(request.pages.root);
        region.pages = {region.type == WEFT_KEY_OWN ? own_memory_ : memory_, request.pages,
                        region.type == WEFT_KEY_PAGED};
    }
    return WEFT_CMD_OK;
}

weft_cmd_status Keys::destroy(Key key) {
    Region* region = regions_.find(number_of(key));
    if (region == nullptr) {
        return WEFT_CMD_BAD_OBJECT;
    }
    if (region->users != 0) {
        return WEFT_CMD_IN_USE;
    }
    make_free(*region);
    regions_.erase(number_of(key));
    return WEFT_CMD_OK;
}

Region* Keys::owned(Key key, Right by) const {
    Region* region = regions_.find(number_of(key));
    return region != nullptr && region->pd == by.pd ? region : nullptr;
}

/// Copies page by page: behind an IOMMU, adjacent bus pages need not be in one mapped range.
bool Keys::copy_list(uint64_t from, uint64_t to, uint64_t entries) const {
    constexpr uint64_t page = HostMemory::page_size;
    for (uint64_t left = entries * sizeof(uint64_t); left != 0;) {
        const uint64_t part = std::min({left, page - (from % page), page - (to % page)});
        const size_t count = std::max<size_t>(part / sizeof(uint64_t), 1);
        const auto* source = memory_.object<const uint64_t>(from, count);
        auto* target = memory_.object<uint64_t>(to, count);
        if (source == nullptr || target == nullptr) {
            return false;
        }
        std::memmove(target, source, part);
        from += part;
        to += part;
        left -= part;
    }
    return true;
}

bool Keys::register_fast(const weft_register_segment& request, Right by) {
    Region* region = owned(Key{request.key}, by);
    if (region == nullptr || region->type != WEFT_KEY_FAST || region->valid ||
        !is_consistent(request.access) || request.page_shift > WEFT_MAX_PAGE_SHIFT) {
        return false;
    }
    const uint64_t page_mask = (uint64_t{1} << request.page_shift) - 1;
    const weft_pages layout{.root = region->table,
                            .offset = static_cast<uint32_t>(request.iova & page_mask),
                            .levels = 1,
                            .page_shift = request.page_shift};
    if (!Pages::is_valid(layout, request.length)) {
        return false;
    }
    const uint64_t count = (layout.offset + request.length + page_mask) >> request.page_shift;
    if (count > region->max_pages || !copy_list(request.page_list, region->table, count)) {
        return false;
    }
    region->key = Key{request.key};
    region->access = request.access;
    region->iova = first_address(request.iova, request.access);
    region->length = request.length;
    region->pages = {memory_, layout};
    region->valid = true;
    return true;
}

bool Keys::bind(const weft_bind_segment& request, Right by) {
    Region* window = owned(Key{request.key}, by);
    if (window == nullptr || !window->is_window()) {
        return false;
    }
    // Type 1 is rebound at will, and unbound by a length of zero. Type 2 must be invalidated first.
    const bool type1 = window->type == WEFT_KEY_WINDOW_1;
    if (type1 ? (request.access & WEFT_ACCESS_ZERO_BASED) != 0
              : window->valid || request.length == 0) {
        return false;
    }
    Region* parent = nullptr;
    if (request.length != 0) {
        parent = find(Key{request.region_key}, by, request.addr, request.length);
        if (parent == nullptr || (parent->access & WEFT_ACCESS_BIND) == 0 ||
            ((request.access & remote_changes) != 0 &&
             (parent->access & WEFT_ACCESS_LOCAL_WRITE) == 0)) {
            return false;
        }
    }
    make_free(*window);
    // Software chooses only the low 8 bits. The rest are the window's number, whatever it passes.
    window->key =
        Key{number_of(window->key) << WEFT_KEY_SHIFT | static_cast<uint8_t>(request.new_key)};
    if (parent != nullptr) {
        ++parent->users;
        window->parent = parent;
        window->qp = by.qp;
        window->access = request.access;
        window->iova = first_address(request.addr, request.access);
        window->length = request.length;
        window->start = request.addr - parent->iova;
        window->pages = parent->pages;
        window->indirect = parent->indirect;
        window->valid = true;
    }
    return true;
}

bool Keys::invalidate(Key key, Right by) {
    Region* region = owned(key, by);
    if (region == nullptr || region->users != 0 ||
        (region->type != WEFT_KEY_FAST && region->type != WEFT_KEY_WINDOW_2)) {
        return false;
    }
    if (region->valid && (region->key != key || (region->is_window() && region->qp != by.qp))) {
        return false;
    }
    make_free(*region);
    return true;
}

} // namespace weft::hca
