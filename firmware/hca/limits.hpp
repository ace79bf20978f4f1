// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How much of everything an HCA has. The driver learns these from WEFT_CMD_QUERY_DEVICE.
#pragma once

#include <cstdint>

namespace weft::hca::limits {

constexpr uint32_t contexts = 1024;
constexpr uint32_t event_queues = 9; ///< one for asynchronous events, the rest for completions
constexpr uint32_t qps = 1U << 17;
constexpr uint32_t cqs = 1U << 17;
constexpr uint32_t srqs = 1U << 16;
constexpr uint32_t keys = 1U << 18;
constexpr uint32_t counter_sets = 1U << 16;
constexpr uint32_t multicast_groups = 1024;
constexpr uint32_t multicast_qps = 256;
constexpr unsigned log_work_queue_depth = 15;
constexpr unsigned log_completion_queue_depth = 20;
constexpr unsigned read_depth = 16;
/// How many of a queue's work requests one task flushes. A turn runs a bounded number of tasks, so
/// a host with many long queues cannot hold the fabric up.
constexpr unsigned flushed_at_once = 64;
/// How many packets may be held because they are out of order or wait for a page: for one direction
/// of a QP, and for a whole function.
constexpr unsigned early_packets_of_a_qp = 256;
constexpr unsigned early_packets = 4096;
/// With on-demand paging, the first 4 MiB of a message must be present before the message starts.
constexpr uint64_t checked_in_advance = 4 << 20;
constexpr uint32_t own_memory = 4 << 20;
constexpr unsigned fast_pages = 512;
constexpr unsigned ethernet_gids = 64;

/// The shortest transport timeout, as a code: 4 ms. A QP that asks for less gets this.
constexpr unsigned ack_delay = 10;

} // namespace weft::hca::limits
