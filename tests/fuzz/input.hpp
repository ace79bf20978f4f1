// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What every fuzzer has: its input, taken apart; and a way to say that a promise is broken.
#pragma once

#include <cstdio>
#include <cstring>
#include <fuzzer/FuzzedDataProvider.h>
#include <span>

namespace weft::fuzz {

class Input : public FuzzedDataProvider {
  public:
    using FuzzedDataProvider::FuzzedDataProvider;

    [[nodiscard]] bool has_more() { return remaining_bytes() != 0; }
    uint32_t below(size_t limit) { return ConsumeIntegralInRange<uint32_t>(0, limit - 1); }
    template <class Range> auto& among(Range& range) { return range[below(std::size(range))]; }

    template <class T> T any() {
        T value{};
        ConsumeData(&value, sizeof value);
        return value;
    }

    /// Changes a few bytes of what is otherwise right, which gets past the first checks.
    void status_for(std::span<std::byte> bytes) {
        for (uint32_t count = below(8); count != 0; --count) {
            const std::span rest = bytes.subspan(below(bytes.size()));
            ConsumeData(rest.data(), std::min<size_t>(rest.size(), 1 + below(8)));
        }
    }
    template <class T> T spoiled(T value) {
        status_for(as_writable_bytes(std::span{&value, 1}));
        return value;
    }
};

inline void insist(bool holds, const char* otherwise) {
    if (!holds) {
        (void)std::fputs(otherwise, stderr);
        std::abort();
    }
}

/// Each fuzzer's own.
void fuzz(Input& input);

} // namespace weft::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer is one file
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    weft::fuzz::Input input{data, size};
    weft::fuzz::fuzz(input);
    return 0;
}
