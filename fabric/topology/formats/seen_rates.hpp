// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A link's width and speed, as the tools that survey a fabric print them.
#pragma once

#include "topology/formats/survey.hpp"

namespace weft::fabric {

/// A speed is a name such as "EDR", or a lane's Gb/s, which some tools round down: "25.78125" and
/// "25" are both EDR. Throws std::invalid_argument.
link::Speed parse_seen_speed(std::string_view text);

/// Tools print "?", "N/A" or "undefined" for a width or speed that they do not know. If only one is
/// unknown, it gets its default.
Survey::LinkFacts parse_seen_rate(std::string_view width, std::string_view speed);

} // namespace weft::fabric
