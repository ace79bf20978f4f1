// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What stands in for pinning a process's pages.
//
// Linux pins pages, so a region keeps them whatever later happens to their addresses. The fabric
// can only follow addresses. So a process says when it is about to unmap a range that is
// registered, and first moves those pages to a hidden place, which the Pin then leads to. Memory
// that is later mapped at the old addresses is never touched.
#pragma once

#include "native/process.hpp"

namespace weft::native {

class Pin : public link::ListHook {
  public:
    enum Kind : uint8_t {
        region,
        ring, ///< the fabric maps these pages itself, so they need not be kept
    };

    /// The range must be whole pages.
    Pin(std::shared_ptr<Process> owner, Range range, Kind kind);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

    [[nodiscard]] Process& process() const { return *process_; }
    /// Whether all its pages are still where they were.
    [[nodiscard]] bool is_in_place() const {
        return extents_.size() == 1 && extents_.front().address == watched_.front().start;
    }

    /// Calls `copy(address, done, size)` for each part of the bytes at `offset`, until one fails.
    /// A part that is moving may be copied twice.
    template <class Copy>
    [[nodiscard]] bool for_each_part(uint64_t offset, uint64_t size, Copy copy) const {
        const auto* extent = &*std::ranges::upper_bound(extents_, offset, {}, &Extent::end);
        for (uint64_t done = 0; done != size; ++extent) {
            const uint64_t within = offset + done - extent->offset;
            const uint64_t part = std::min(size - done, extent->size - within);
            const auto at = [&](uint64_t start) {
                return start != 0 && copy(start + within, done, part);
            };
            if (!extent->destination ? !at(extent->address) : !copy_moving(*extent, at)) {
                return false;
            }
            done += part;
        }
        return true;
    }

  private:
    friend Process;

    struct Extent {
        uint64_t offset = 0;
        uint64_t size = 0;
        uint64_t address = 0;                ///< 0 if the pages are gone
        std::optional<uint64_t> destination; ///< while they are moving
        bool is_hidden = false;

        [[nodiscard]] uint64_t end() const { return offset + size; }
    };

    /// The destination is inaccessible until the pages arrive. If they leave during the copy at the
    /// old address, that has met an empty page, and the last try puts it right.
    template <class At> static bool copy_moving(const Extent& extent, At at) {
        const uint64_t destination = extent.destination.value_or(0);
        if (destination == 0 || at(destination)) {
            return destination != 0;
        }
        const bool was_copied = at(extent.address);
        return at(destination) || was_copied;
    }

    void watch(Range range);
    /// Splits extents at the range's bounds, and calls `change` for each that is within it.
    void for_each_within(Range range, const std::function<void(Extent&)>& change);

    std::shared_ptr<Process> process_;
    Kind kind_;
    uint64_t earlier_watches_ = process_->watches_;
    std::vector<Extent> extents_; ///< in order, with no gap
    std::vector<Range> watched_;
};

} // namespace weft::native
