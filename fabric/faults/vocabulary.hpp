// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The names that people already know opcodes, statuses and counters by. A wrong one throws
// std::invalid_argument.
#pragma once

#include "faults/fault.hpp"
#include "topology/parse.hpp"

namespace weft::faults {

/// A number, or a family such as "write" or "ack".
std::bitset<256> parse_opcodes(std::string_view text);
/// As libibverbs has it, with or without "IBV_WC_".
weft_wc_status parse_status(std::string_view text);
/// As libibverbs has it, with or without "ibv_".
weft_verb parse_verb(std::string_view text);
/// A name such as ENOMEM, or a number.
int parse_errno(std::string_view text);
/// A port's by perfquery's names, and the transport's by those in sysfs.
std::vector<CounterValue> take_counters(fabric::Options& options);
} // namespace weft::faults
