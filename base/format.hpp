// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft::format() is std::format(), with its formatters compiled once. They take GCC 2.6 s for each
// file that calls std::format() itself.
#pragma once

#include <format>

namespace weft {

std::string vformat(std::string_view text, std::format_args arguments);

template <class... Arguments>
std::string format(std::format_string<Arguments...> text, Arguments&&... arguments) {
    return weft::vformat(text.get(), std::make_format_args(arguments...));
}

} // namespace weft
