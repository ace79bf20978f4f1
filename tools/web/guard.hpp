// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Access control for "weft web". Listening on loopback is not enough: any local user can connect,
// and any page in the user's browser can send requests there, even under its own host name (DNS
// rebinding).
#pragma once

#include "http/server.hpp"

namespace weft::web {

/// Throws a Refusal unless the request's Host is loopback, its origin is our own page or absent,
/// and it has the token. A GET needs no token if the client `may_read`.
void admit(const http::Request& request, const std::string& token, bool may_read);

} // namespace weft::web
