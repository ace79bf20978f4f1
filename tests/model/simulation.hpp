// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Random verbs over a random topology under random faults, all from one seed and in virtual time.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

namespace weft::sim {

/// Returns what went wrong, if anything did. The topology and the faults are told to `story`.
std::optional<std::string> simulate(uint64_t seed, uint32_t shards, std::ostream& story);

} // namespace weft::sim
