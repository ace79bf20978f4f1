// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The subnet administrator's answer to "how do I reach this GID?".
#pragma once

#include "wire/layout.hpp"
#include "wire/types.hpp"

namespace weft::wire {

/// How a query's MTU, rate or lifetime is to be compared. A response always says `exactly`.
enum class Selector : uint8_t { more, less, exactly, best };

struct PathRecord : Layout<PathRecord, 64> {
    static constexpr Field<uint64_t, 0, 64> service_id{};
    static constexpr GidField<64> dgid{};
    static constexpr GidField<192> sgid{};
    static constexpr Field<Lid, 320, 16> dlid{};
    static constexpr Field<Lid, 336, 16> slid{};
    static constexpr Field<uint32_t, 356, 20> flow_label{};
    static constexpr Field<uint8_t, 376, 8> hop_limit{};
    static constexpr Field<uint8_t, 384, 8> traffic_class{};
    static constexpr Field<bool, 392, 1> reversible{};
    static constexpr Field<unsigned, 393, 7> paths{};
    static constexpr Field<PKey, 400, 16> pkey{};
    static constexpr Field<unsigned, 416, 12> qos_class{};
    static constexpr Field<uint8_t, 428, 4> sl{};
    static constexpr Field<Selector, 432, 2> mtu_selector{};
    static constexpr Field<Mtu, 434, 6> mtu{};
    static constexpr Field<Selector, 440, 2> rate_selector{};
    static constexpr Field<uint8_t, 442, 6> rate{};
    static constexpr Field<Selector, 448, 2> lifetime_selector{};
    static constexpr Field<uint8_t, 450, 6> lifetime{}; ///< 4.096 µs times two to this power
    static constexpr Field<uint8_t, 456, 8> preference{};

    /// Bits of Mad::components.
    enum Component : uint16_t {
        by_service_id = 3 << 0,
        by_dgid = 1 << 2,
        by_sgid = 1 << 3,
        by_dlid = 1 << 4,
        by_slid = 1 << 5,
        by_reversible = 1 << 11,
        by_paths = 1 << 12,
        by_pkey = 1 << 13,
        by_qos_class = 1 << 14,
    };
};

} // namespace weft::wire
