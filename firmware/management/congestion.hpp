// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Congestion control. Credits prevent loss, but a full buffer also blocks flows that only pass
// through it. So the switch where a queue starts marks packets (FECN), their receivers notify the
// senders (BECN), and the senders delay each packet by a time from the congestion control table.
//
// This struct holds one end port's congestion settings and its log. switch/marking.cpp and
// hca/throttle.cpp act on it.
#pragma once

#include "wire/congestion_attributes.hpp"

#include <boost/circular_buffer.hpp>
#include <optional>
#include <vector>

namespace weft::management {

struct Congestion {
    static uint32_t timestamp(std::chrono::nanoseconds now) { return now / wire::congestion_tick; }

    wire::CongestionKeyInfo key;
    std::optional<std::chrono::nanoseconds> lease_ends;
    uint64_t events = 0; ///< since the log was read

    // Only on a switch.
    struct Output {
        wire::PortCongestionSetting setting;
        unsigned unmarked = 0; ///< packets since the last mark
    };
    wire::PortCongestionSetting for_all_ports;
    std::vector<Output> outputs;
    wire::PortMask victims;   ///< ports that mark even when they are short of credit
    wire::PortMask congested; ///< since the log was read
    boost::circular_buffer<wire::SwitchCongestionEvent> marks;

    // Only on an HCA.
    bool is_by_sl = false;
    unsigned controlled_sls = 0; ///< a mask of SLs, like triggered_sls
    unsigned triggered_sls = 0;
    std::array<wire::SlCongestionSetting, 16> sls;
    unsigned last_index = 0;
    std::array<uint16_t, 2 * size_t{wire::CongestionControlTable::in_a_block}> table{};
    boost::circular_buffer<wire::AdapterCongestionEvent> triggers;

    [[nodiscard]] bool controls(unsigned sl) const { return (controlled_sls >> sl & 1) != 0; }
};

} // namespace weft::management
