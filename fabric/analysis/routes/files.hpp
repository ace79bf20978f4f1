// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reads and writes routes as files. Input that cannot be parsed throws std::invalid_argument.
#pragma once

#include "routes/routes.hpp"

#include <iosfwd>

namespace weft::fabric {

/// weft's own format is JSON Lines: a heading with the version, then a record for each node.
void write_routes(std::ostream& out, const Routes& routes);
/// Writes the format in which OpenSM dumps forwarding tables, and which its "file" engine loads.
void write_forwarding_dump(std::ostream& out, const Routes& routes);

/// Reads either format, or dump_fts's output. A dump has no cables, so `present()` supplies them.
Routes read_routes(const std::string& name, std::istream& in,
                   const std::function<Routes()>& present);

} // namespace weft::fabric
