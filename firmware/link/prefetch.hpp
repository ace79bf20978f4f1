// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Loads objects into the CPU's cache without waiting for them; see Calendar::prefetch().
#pragma once

#include <algorithm>
#include <cstddef>

namespace weft::link {

/// Only the first `most` bytes of a larger one. It may be null.
template <class T> void prefetch(const T* object, size_t most = sizeof(T)) {
    for (size_t at = 0; object != nullptr && at < std::min(sizeof(T), most); at += 64) {
        __builtin_prefetch(reinterpret_cast<const char*>(object) + at);
    }
}

} // namespace weft::link
