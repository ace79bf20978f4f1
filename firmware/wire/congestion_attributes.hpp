// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The attributes of the congestion control class, from the specification's annex A10.
#pragma once

#include "wire/layout.hpp"
#include "wire/types.hpp"

#include <chrono>

namespace weft::wire {

/// The unit of congestion control's timers and timestamps.
constexpr std::chrono::nanoseconds congestion_tick{1024};

struct CongestionInfo : Layout<CongestionInfo, 4> {
    static constexpr Field<unsigned, 16, 8> table_blocks{};
};

struct CongestionKeyInfo : Layout<CongestionKeyInfo, 16> {
    static constexpr Field<uint64_t, 0, 64> key{};
    static constexpr Field<bool, 64, 1> protects{}; ///< a Get needs the key too
    static constexpr Field<unsigned, 80, 16> lease{};
    static constexpr Field<unsigned, 96, 16> violations{};
};

/// A mask with one bit for each port, port 0 last. The switch's log and setting each have one.
struct PortMask : Layout<PortMask, 32> {
    [[nodiscard]] bool has(unsigned port) const {
        return (bytes()[size - 1 - (port / 8)] >> port % 8 & std::byte{1}) != std::byte{};
    }
    void add(unsigned port) { bytes()[size - 1 - (port / 8)] |= std::byte{1} << port % 8; }
};

struct SwitchCongestionSetting : Layout<SwitchCongestionSetting, 76> {
    // In a Set, these flags say which of the other fields are valid.
    static constexpr Field<bool, 31, 1> has_victim_mask{};
    static constexpr Field<bool, 29, 1> has_threshold_and_size{};
    static constexpr Field<bool, 27, 1> has_marking_rate{};
    static constexpr size_t victim_mask_offset = 4;
    static constexpr Field<unsigned, 544, 4> threshold{};
    static constexpr Field<unsigned, 552, 8> packet_size{};
    static constexpr Field<unsigned, 592, 16> marking_rate{};
};

struct PortCongestionSetting : Layout<PortCongestionSetting, 4> {
    static constexpr unsigned in_a_block = 32;
    static constexpr Field<bool, 0, 1> valid{};
    static constexpr Field<bool, 1, 1> is_for_starvation{};
    static constexpr Field<unsigned, 4, 4> threshold{};   ///< 0 never marks; 15 marks soonest
    static constexpr Field<unsigned, 8, 8> packet_size{}; ///< smallest to mark, in 64-byte blocks
    static constexpr Field<unsigned, 16, 16> marking_rate{}; ///< packets between two marks
};

/// In the MAD, one SlCongestionSetting for each SL follows this header.
struct AdapterCongestionSetting : Layout<AdapterCongestionSetting, 4> {
    static constexpr Field<bool, 15, 1> is_by_sl{}; ///< throttle per SL, not per QP
    static constexpr Field<unsigned, 16, 16> sls{};
};

/// How a flow's index into the congestion control table (its CCTI) changes.
struct SlCongestionSetting : Layout<SlCongestionSetting, 8> {
    static constexpr Field<unsigned, 0, 16> timer{};    ///< ticks per decrement of the index
    static constexpr Field<unsigned, 16, 8> increase{}; ///< added for each BECN
    static constexpr Field<unsigned, 24, 8> trigger{};  ///< the index that logs an event
    static constexpr Field<unsigned, 32, 8> least_index{};
};

/// The header of a block of 64 entries, each with a 2-bit shift and a 14-bit multiplier.
struct CongestionControlTable : Layout<CongestionControlTable, 4> {
    static constexpr unsigned in_a_block = 64;
    static constexpr Field<unsigned, 0, 16> last_index{};
};

struct CongestionTimestamp : Layout<CongestionTimestamp, 4> {
    static constexpr Field<uint32_t, 0, 32> now{};
};

/// A log is longer than other attributes, so it starts earlier in the MAD: header, then events.
constexpr size_t congestion_log_offset = 32;

struct SwitchCongestionLog : Layout<SwitchCongestionLog, 8> {
    static constexpr Field<unsigned, 0, 8> type{};
    static constexpr Field<unsigned, 16, 16> events{};
    static constexpr Field<uint32_t, 32, 32> now{};
};

struct SwitchCongestionEvent : Layout<SwitchCongestionEvent, 12> {
    static constexpr Field<Lid, 0, 16> slid{};
    static constexpr Field<Lid, 16, 16> dlid{};
    static constexpr Field<unsigned, 32, 4> sl{};
    static constexpr Field<uint32_t, 64, 32> time{};
};

struct AdapterCongestionLog : Layout<AdapterCongestionLog, 12> {
    static constexpr Field<unsigned, 0, 8> type{};
    static constexpr Field<unsigned, 16, 16> events{};
    static constexpr Field<unsigned, 32, 16> sls{};
    static constexpr Field<uint32_t, 64, 32> now{};
};

struct AdapterCongestionEvent : Layout<AdapterCongestionEvent, 16> {
    static constexpr Field<uint32_t, 0, 24> local_qp{};
    static constexpr Field<unsigned, 24, 4> sl{};
    static constexpr Field<unsigned, 28, 4> service{};
    static constexpr Field<uint32_t, 32, 24> remote_qp{};
    static constexpr Field<Lid, 64, 16> local_lid{};
    static constexpr Field<Lid, 80, 16> remote_lid{};
    static constexpr Field<uint32_t, 96, 32> time{};
};

} // namespace weft::wire
