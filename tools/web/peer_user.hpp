// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Who is at the other end of a TCP connection on loopback.
#pragma once

#include <optional>
#include <sys/types.h>

namespace weft::web {

/// The UID that owns the client's socket, by sock_diag; nullopt if the client has closed it.
std::optional<uid_t> peer_user(int connection);

} // namespace weft::web
