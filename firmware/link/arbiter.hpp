// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// VL arbitration: which VL sends next when several could. The subnet manager programs two weighted
// round-robin tables. The high-priority table goes first until it exceeds `high_limit`.
#pragma once

#include <array>
#include <cstdint>

namespace weft::link {

class Arbiter {
  public:
    struct Entry {
        uint8_t vl = 0;
        uint8_t weight = 0; ///< in 64-byte blocks; an entry of weight 0 is skipped
    };
    static constexpr unsigned table_size = 8;
    using Entries = std::array<Entry, table_size>;
    enum Priority : uint8_t { low, high };

    /// Until it is programmed, every VL has an equal share.
    Arbiter();

    [[nodiscard]] const Entries& entries(Priority priority) const {
        return tables_[priority].entries;
    }
    void program(Priority priority, const Entries& entries);

    /// In units of 4 KiB; 0 allows one packet and 255 is no limit.
    uint8_t high_limit = 0;

    /// The VLs that appear in a table, as a mask. No other VL ever sends.
    [[nodiscard]] unsigned served() const { return served_; }

    /// `ready` is a non-empty mask of served VLs. Follow with charge().
    unsigned pick(unsigned ready);
    void charge(uint32_t blocks);

  private:
    struct Table {
        Entries entries;
        uint16_t vls = 0;
        uint8_t position = 0;
        int16_t weight_left = 0;

        unsigned pick(unsigned ready);
    };

    uint16_t served_ = 0;
    std::array<Table, 2> tables_;
    Priority picked_ = low;
    uint32_t high_blocks_ = 0; ///< blocks sent since the low table was last picked
};

} // namespace weft::link
