// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Who may ask what. Any page in the user's browser can send requests to loopback, and can make a
// name of its own resolve there, and any user of the host can connect, so the address alone keeps
// no one out.
#pragma once

#include "http/http.hpp"

namespace weft::web {

std::string make_token();

/// Throws a Refusal unless the request is for a name of loopback, comes from our own page or from
/// none, and has the token. Only the lab's owner may read without that, unless what is asked for
/// `is_public`, since it tells nothing of the lab.
void admit(const Request& request, const std::string& token, bool is_public);

} // namespace weft::web
