// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The arithmetic of in-network reduction.
#pragma once

#include "wire/reduction.hpp"

namespace weft::switching {

/// Replaces each little-endian number in `into` with its sum, minimum or maximum with the one in
/// `from`, which has the same length. Integers wrap, and each step rounds to nearest.
void fold(wire::reduction::Operator op, wire::reduction::Type type, std::span<std::byte> into,
          std::span<const std::byte> from);

} // namespace weft::switching
