// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// MCMemberRecord: one port's membership of a multicast group, and the group's parameters. A port
// joins by setting one at the subnet administrator, and leaves by deleting it.
#pragma once

#include "wire/path_record.hpp"

namespace weft::wire {

struct MemberRecord : Layout<MemberRecord, 52> {
    enum JoinState : uint8_t { full_member = 1 << 0, send_only_full_member = 1 << 3 };

    static constexpr GidField<0> mgid{};
    static constexpr GidField<128> port_gid{};
    static constexpr Field<QKey, 256, 32> qkey{};
    static constexpr Field<Lid, 288, 16> mlid{};
    static constexpr Field<Selector, 304, 2> mtu_selector{};
    static constexpr Field<Mtu, 306, 6> mtu{};
    static constexpr Field<uint8_t, 312, 8> traffic_class{};
    static constexpr Field<PKey, 320, 16> pkey{};
    static constexpr Field<Selector, 336, 2> rate_selector{};
    static constexpr Field<uint8_t, 338, 6> rate{};
    static constexpr Field<uint8_t, 352, 4> sl{};
    static constexpr Field<uint32_t, 356, 20> flow_label{};
    static constexpr Field<uint8_t, 376, 8> hop_limit{};
    static constexpr Field<JoinState, 388, 4> join_state{};

    /// Bits of Mad::components, in the sets that are used together.
    enum Components : uint32_t {
        to_leave = 1 << 0 | 1 << 1 | 1 << 16, ///< the MGID, the port's GID and the join state
        to_join = to_leave | 1 << 7,          ///< and the P_Key
        /// And the Q_Key, the traffic class, the SL and the flow label, which a new group needs.
        to_create = to_join | 1 << 2 | 1 << 6 | 1 << 12 | 1 << 13,
        /// And the MTU, the rate and the hop limit, which IPoIB's groups have in common.
        to_create_for_ipoib = to_create | 3 << 4 | 3 << 8 | 1 << 14,
    };
};

} // namespace weft::wire
