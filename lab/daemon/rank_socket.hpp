// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The socket that connects this rank's part of a split fabric to the other ranks.
#pragma once

#include "base/connection.hpp"
#include "network/fabric.hpp"

namespace weft::daemon {

class RankSocket {
  public:
    RankSocket(posix::Reactor& reactor, posix::Fd socket, fabric::Fabric& fabric);
    RankSocket(const RankSocket&) = delete;
    RankSocket& operator=(const RankSocket&) = delete;
    ~RankSocket();

    [[nodiscard]] bool is_closed() const { return connection_.is_closed(); }

  private:
    fabric::Fabric& fabric_;
    posix::Connection connection_;
};

} // namespace weft::daemon
