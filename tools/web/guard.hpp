// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Who may ask what. Any page in the user's browser can send requests to loopback, and can make a
// name of its own resolve there, so the address alone keeps no one out.
#pragma once

#include "web/http.hpp"

namespace weft::web {

std::string make_token();

/// Throws a Refusal unless the request is for a name of loopback, comes from our own page or from
/// none, and has the token if it may change anything.
void admit(const Request& request, const std::string& token);

} // namespace weft::web
