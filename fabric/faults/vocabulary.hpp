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
/// A port's by perfquery's names, and the transport's by those in sysfs.
std::vector<CounterValue> take_counters(fabric::Options& options);
/// In decimal, or in hexadecimal after "0x". `what` starts the message.
uint64_t parse_whole(std::string_view text, std::string_view what, uint64_t least, uint64_t most);

} // namespace weft::faults
