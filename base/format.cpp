// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/format.hpp"

namespace weft {

std::string vformat(std::string_view text, std::format_args arguments) {
    return std::vformat(text, arguments);
}

} // namespace weft
