// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Who may ask what. Any page in the user's browser can send requests to loopback, and can make a
// name of its own resolve there, and any user of the host can connect, so the address alone keeps
// no one out.
#pragma once

#include "http/server.hpp"

namespace weft::web {

/// Throws a Refusal unless the request is for a name of loopback, comes from our own page or from
/// none, and has the token. A GET needs no token if the client `may_read`.
void admit(const http::Request& request, const std::string& token, bool may_read);

} // namespace weft::web
