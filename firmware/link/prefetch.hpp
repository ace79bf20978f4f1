// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Loads objects into the CPU's cache without waiting for them; see Calendar::prefetch().
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace weft::link {

/// Only the first `most` bytes of a larger one. It may be null.
template <class T> void prefetch(const T* object, size_t most = sizeof(T)) {
    const auto start = reinterpret_cast<uintptr_t>(object);
    const uintptr_t end = object != nullptr ? start + std::min(sizeof(T), most) : 0;
    for (uintptr_t line = start & ~uintptr_t{63}; line < end; line += 64) {
        __builtin_prefetch(reinterpret_cast<const void*>(line)); // NOLINT(*-no-int-to-ptr)
    }
}

} // namespace weft::link
