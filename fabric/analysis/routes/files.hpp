// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Routes in files. Whatever cannot be read throws std::invalid_argument.
#pragma once

#include "routes/routes.hpp"

#include <iosfwd>

namespace weft::fabric {

/// weft's own format is JSON Lines: a heading with the version, then a record for each node.
void write_routes(std::ostream& out, const Routes& routes);
/// As OpenSM dumps its forwarding tables, and its "file" engine loads them.
void write_forwarding_dump(std::ostream& out, const Routes& routes);

/// Either format, or what dump_fts prints. A dump has no cables, so it gets those of `present()`.
Routes read_routes(const std::string& name, std::istream& in,
                   const std::function<Routes()>& present);

} // namespace weft::fabric
