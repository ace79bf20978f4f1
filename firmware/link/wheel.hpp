// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A wheel has a slot for each of the next 4,096 nanoseconds. This keeps track of which slots are in
// use, so that the next is found in a few instructions.
#pragma once

#include "link/time.hpp"

#include <array>
#include <bit>
#include <cstdint>

namespace weft::link {

class Wheel {
  public:
    static constexpr unsigned slots = 64 * 64;

    static unsigned slot_of(Time time) { return static_cast<uint64_t>(time.count()) % slots; }

    [[nodiscard]] bool reaches(Time time) const {
        const auto ahead = static_cast<uint64_t>((time - start).count());
        return ahead < slots;
    }

    void use(unsigned slot) {
        used_slots_[slot / 64] |= uint64_t{1} << slot % 64;
        used_words_ |= uint64_t{1} << slot / 64;
    }

    void free(unsigned slot) {
        used_slots_[slot / 64] &= ~(uint64_t{1} << slot % 64);
        if (used_slots_[slot / 64] == 0) {
            used_words_ &= ~(uint64_t{1} << slot / 64);
        }
    }

    /// The time of the first slot that is in use; Time::max() if none is.
    [[nodiscard]] Time first() const {
        if (used_words_ == 0) {
            return Time::max();
        }
        const unsigned from = slot_of(start);
        unsigned word = from / 64;
        uint64_t bits = used_slots_[word] >> from % 64 << from % 64;
        if (bits == 0) {
            const int after = static_cast<int>(word) + 1;
            word = (after + std::countr_zero(std::rotr(used_words_, after))) % 64;
            bits = used_slots_[word];
        }
        return start + Time{((word * 64) + std::countr_zero(bits) - from) % slots};
    }

    Time start{}; ///< no slot that is in use is earlier

  private:
    uint64_t used_words_ = 0; ///< a bit for each word of used_slots_
    std::array<uint64_t, 64> used_slots_{};
};

} // namespace weft::link
