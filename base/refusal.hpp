// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// How the firmware refuses what its operator asks for, such as a topology that contradicts itself.
// What a guest or a packet gets wrong is never an exception.
#pragma once

#include <format>
#include <stdexcept>

namespace weft {

template <class... Arguments>
[[noreturn]] void refuse(std::format_string<Arguments...> cause, Arguments&&... arguments) {
    throw std::invalid_argument(std::format(cause, std::forward<Arguments>(arguments)...));
}

} // namespace weft
