// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The subnet administrator's answer to "how do I reach this GID?".
#pragma once

#include "wire/layout.hpp"
#include "wire/types.hpp"

namespace weft::wire {

struct PathRecord : Layout<PathRecord, 64> {
    static constexpr Field<uint64_t, 64, 64> dgid_prefix{};
    static constexpr Field<uint64_t, 128, 64> dgid_id{};
    static constexpr Field<uint64_t, 192, 64> sgid_prefix{};
    static constexpr Field<uint64_t, 256, 64> sgid_id{};
    static constexpr Field<Lid, 320, 16> dlid{};
    static constexpr Field<Lid, 336, 16> slid{};
    static constexpr Field<unsigned, 393, 7> paths{};
    static constexpr Field<PKey, 400, 16> pkey{};
    static constexpr Field<uint8_t, 428, 4> sl{};

    /// Bits of Mad::components.
    enum Component : uint16_t {
        by_dgid = 1 << 2,
        by_sgid = 1 << 3,
        by_dlid = 1 << 4,
        by_slid = 1 << 5,
        by_paths = 1 << 12,
        by_pkey = 1 << 13,
    };
};

} // namespace weft::wire
