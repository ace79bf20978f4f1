// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The transport's counters. Every event counts at its port, and a driver can also have some QPs
// count in a set of their own, as "rdma statistic qp" does.
#pragma once

#include <array>
#include <cstdint>
#include <weft/commands.h>

namespace weft::hca {

using TransportCounters = std::array<uint64_t, WEFT_COUNTERS>;

struct CounterSet {
    TransportCounters counters{};
    uint32_t users = 0; ///< the QPs that are bound to it
};

} // namespace weft::hca
