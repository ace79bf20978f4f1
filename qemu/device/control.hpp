// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The fabric's control socket, through which the weft command asks about it. A request and its
// answer are each one line of JSON. This is between weft's own processes, and not a public
// interface.
#pragma once

#include "device/connection.hpp"
#include "fabric/fabric.hpp"

#include <list>
#include <nlohmann/json_fwd.hpp>

namespace weft::device {

class ControlServer {
  public:
    ControlServer(posix::Reactor& reactor, const std::filesystem::path& socket,
                  fabric::Fabric& fabric);

    /// Sends the answers that are waiting, and forgets the clients that have gone.
    void flush();

  private:
    void accept_client();
    void answer(Connection& client);

    posix::Reactor& reactor_;
    fabric::Fabric& fabric_;
    std::list<std::optional<Connection>> clients_;
    posix::Reactor::Watch listener_;
};

/// Sends one request and waits for the answer. Throws if the fabric is gone or refuses it.
nlohmann::json ask(const std::filesystem::path& socket, const nlohmann::json& request);

} // namespace weft::device
