// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a switch computes.
#pragma once

#include "wire/reduction.hpp"

namespace weft::switching {

/// Makes each little-endian number of `into` its sum, minimum or maximum with that of `from`, which
/// is as long. Integers wrap, and each step rounds to the nearest number of the type.
void fold(wire::reduction::Operator op, wire::reduction::Type type, std::span<std::byte> into,
          std::span<const std::byte> from);

} // namespace weft::switching
