// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Parses the customary names of opcodes, completion statuses, verbs and counters. An unknown name
// throws std::invalid_argument.
#pragma once

#include "faults/fault.hpp"
#include "topology/parse.hpp"

namespace weft::faults {

/// A number, or a family such as "write" or "ack".
std::bitset<256> parse_opcodes(std::string_view text);
/// Takes libibverbs' name, with or without "IBV_WC_".
weft_wc_status parse_status(std::string_view text);
/// Takes libibverbs' name, with or without "ibv_".
weft_verb parse_verb(std::string_view text);
/// A name such as ENOMEM, or a number.
int parse_errno(std::string_view text);
/// Takes NAME=VALUE options: perfquery's names for port counters, sysfs's for the HCA's own.
std::vector<CounterValue> take_counters(fabric::Options& options);
} // namespace weft::faults
