// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The firmware has no clock; its caller tells it the time.
#pragma once

#include <chrono>

namespace weft::link {

/// Since an instant of the caller's choice.
using Time = std::chrono::nanoseconds;

} // namespace weft::link
