// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The messages of the cables from one shard to another, or to another rank. All ranks are the same
// build, so values are sent in their in-memory layout.
#pragma once

#include "link/time.hpp"

#include <boost/container/vector.hpp>
#include <span>

namespace weft::fabric {

struct alignas(64) Mailbag {
    /// Appends room for a message that must be read by `due`.
    std::span<std::byte> extend(size_t size, link::Time due) {
        earliest = std::min(earliest, due);
        bytes.resize(bytes.size() + size, boost::container::default_init);
        return contents().last(size);
    }

    [[nodiscard]] std::span<std::byte> contents() { return {bytes.data(), bytes.size()}; }

    void clear() {
        bytes.clear();
        earliest = link::Time::max();
    }

    boost::container::vector<std::byte> bytes;
    link::Time earliest = link::Time::max();
};

} // namespace weft::fabric
