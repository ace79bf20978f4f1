// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Address translation: from an offset in a region or queue to host memory, through the page tables
// that the driver built. They stay in the host's memory, so registering a gigabyte costs the HCA no
// more than registering a byte.
#pragma once

#include "hca/host_memory.hpp"

#include <weft/commands.h>

namespace weft::hca {

class Pages {
  public:
    Pages() = default;
    Pages(HostMemory& memory, const weft_pages& layout) : memory_(&memory), layout_(layout) {}

    /// Whether the description makes sense and its tables can cover `length` bytes.
    static bool is_valid(const weft_pages& layout, uint64_t length);

    /// From `offset` for as far as memory is contiguous; empty if the access faults.
    std::span<std::byte> at(uint64_t offset, bool writing) {
        offset += layout_.offset;
        if ((offset - recent_.address >= recent_.bytes.size() || epoch_ != memory_->epoch()) &&
            !walk(offset)) {
            return {};
        }
        if (writing && !recent_.writable) {
            return {};
        }
        return recent_.bytes.subspan(offset - recent_.address);
    }

  private:
    bool walk(uint64_t offset);
    [[nodiscard]] uint64_t count_adjacent(uint64_t entry, uint64_t first_page,
                                          uint64_t left_in_table) const;

    HostMemory* memory_ = nullptr;
    weft_pages layout_{};
    HostMemory::Range recent_; ///< the last translation; its address is an offset in these pages
    uint64_t epoch_ = 0;
};

} // namespace weft::hca
