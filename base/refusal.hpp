// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Rejects an operator's request, such as a topology that contradicts itself, by throwing
// std::invalid_argument. Errors made by a guest or found in a packet never throw.
#pragma once

#include "base/format.hpp"

#include <stdexcept>

namespace weft {

template <class... Arguments>
[[noreturn]] void refuse(std::format_string<Arguments...> cause, Arguments&&... arguments) {
    throw std::invalid_argument(weft::format(cause, std::forward<Arguments>(arguments)...));
}

} // namespace weft
