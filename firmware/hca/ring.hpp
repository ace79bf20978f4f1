// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A queue in host memory: its entries, and the record that follows them.
#pragma once

#include "hca/pages.hpp"

#include <algorithm>
#include <array>

namespace weft::hca {

class Ring {
  public:
    Ring(HostMemory& memory, const weft_ring& layout)
        : entries_(memory, layout.pages), record_(entries_), cookie_(layout.cookie),
          log_depth_(layout.log_depth), log_stride_(layout.log_stride) {}

    static bool is_valid(const weft_ring& layout, unsigned max_log_depth, unsigned min_log_stride,
                         unsigned max_log_stride) {
        return layout.log_depth <= max_log_depth && layout.log_stride >= min_log_stride &&
               layout.log_stride <= max_log_stride && layout.log_depth + layout.log_stride >= 6 &&
               layout.pages.offset == 0 &&
               Pages::is_valid(layout.pages,
                               (uint64_t{1} << (layout.log_depth + layout.log_stride)) +
                                   sizeof(weft_queue_record));
    }

    [[nodiscard]] uint32_t depth() const { return 1U << log_depth_; }
    [[nodiscard]] uint32_t stride() const { return 1U << log_stride_; }
    [[nodiscard]] uint64_t cookie() const { return cookie_; }
    [[nodiscard]] uint8_t phase(uint32_t index) const { return weft_phase(index, log_depth_); }

    /// Null if the memory is gone. An entry never crosses a page.
    std::byte* entry(uint32_t index) {
        return entries_.at(uint64_t{index & (depth() - 1)} << log_stride_, true).data();
    }

    weft_queue_record* record() {
        return reinterpret_cast<weft_queue_record*>(
            record_.at(uint64_t{depth()} << log_stride_, true).data());
    }

    /// Whether software has finished writing `entry` as number `index`.
    [[nodiscard]] bool is_posted(std::byte* entry, uint32_t index) const {
        return load_acquire(*entry) == std::byte{phase(index)};
    }

    /// Writes an entry. Its first eight bytes hold the phase, so they are stored last.
    template <class Entry> bool publish(uint32_t index, Entry value) {
        std::byte* to = entry(index);
        if (to == nullptr) {
            return false;
        }
        value.phase = phase(index);
        const auto words = std::bit_cast<std::array<uint64_t, sizeof value / 8>>(value);
        std::ranges::copy(std::span{words}.template subspan<1>(),
                          reinterpret_cast<uint64_t*>(to) + 1);
        store_release(*reinterpret_cast<uint64_t*>(to), words[0]);
        return true;
    }

  private:
    Pages entries_;
    Pages record_; ///< separate from entries_, so that each keeps its cached translation
    uint64_t cookie_;
    uint8_t log_depth_;
    uint8_t log_stride_;
};

} // namespace weft::hca
