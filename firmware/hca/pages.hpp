// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Address translation: from an offset in a region or queue to host memory, through the page tables
// that the driver built. They stay in the host's memory, so registering a gigabyte costs the HCA no
// more than registering a byte.
#pragma once

#include "hca/host_memory.hpp"

#include <optional>
#include <weft/commands.h>

namespace weft::hca {

class Pages {
  public:
    Pages() = default;
    Pages(HostMemory& memory, const weft_pages& layout, bool on_demand = false)
        : memory_(&memory), layout_(layout), on_demand_(on_demand) {}

    /// Whether the description makes sense and its tables can cover `length` bytes.
    static bool is_valid(const weft_pages& layout, uint64_t length, bool on_demand = false);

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

    /// Where the memory that at() last returned is.
    [[nodiscard]] HostMemory::Place place() const { return recent_.place; }

    [[nodiscard]] bool is_on_demand() const { return on_demand_; }
    /// After at() has failed: the offset in the page tables, if the driver can supply that page.
    std::optional<uint64_t> missing(uint64_t offset, bool writing);

  private:
    bool walk(uint64_t offset);
    [[nodiscard]] uint64_t count_adjacent(uint64_t entry, uint64_t first_page,
                                          uint64_t left_in_table) const;

    HostMemory* memory_ = nullptr;
    weft_pages layout_{};
    HostMemory::Range recent_; ///< the last translation; its address is an offset in these pages
    uint64_t epoch_ = 0;
    bool on_demand_ = false;
    uint8_t flags_ = 0; ///< the flags of the page that was last looked up
};

} // namespace weft::hca
