// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// All of a simulation's choices, from its seed; and how it reports what it finds.
#pragma once

#include "base/format.hpp"

#include <cstring>
#include <random>
#include <span>
#include <vector>

namespace weft::sim {

struct Violation : std::runtime_error {
    using runtime_error::runtime_error;
};

template <class... Arguments>
void require(bool holds, std::format_string<Arguments...> otherwise, Arguments&&... arguments) {
    if (!holds) {
        throw Violation(weft::format(otherwise, std::forward<Arguments>(arguments)...));
    }
}

using Bytes = std::vector<std::byte>;

inline bool same(std::span<const std::byte> a, std::span<const std::byte> b) {
    return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

/// It uses none of the library's distributions, which differ between libraries.
class Dice {
  public:
    explicit Dice(uint64_t seed) : engine_(seed) {}

    uint64_t word() { return engine_(); }
    uint32_t between(uint32_t least, uint32_t most) {
        return least + (word() % (uint64_t{most} - least + 1));
    }
    bool one_in(uint32_t count) { return word() % count == 0; }
    /// Each order of magnitude is as likely as the next.
    uint32_t up_to(uint32_t most) {
        return between(0, most >> between(0, std::bit_width(most) - 1));
    }

    template <class T> T pick(std::initializer_list<T> choices) {
        return choices.begin()[word() % choices.size()];
    }
    template <class Range> auto& among(Range& range) {
        return *std::next(range.begin(), word() % range.size());
    }

    /// No two words are alike, so that any piece in the wrong place shows.
    Bytes bytes(size_t size) {
        Bytes result(size + sizeof(uint64_t));
        uint64_t value = word();
        for (size_t at = 0; at < size; at += sizeof value, value += 0x9e37'79b9'7f4a'7c15) {
            std::memcpy(&result[at], &value, sizeof value);
        }
        result.resize(size);
        return result;
    }

  private:
    std::mt19937_64 engine_;
};

} // namespace weft::sim
