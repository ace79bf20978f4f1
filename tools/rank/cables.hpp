// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Carries the records of this rank's fabric to the other ranks', by MPI. They are sent from and
// received into the rings that the fabric shares, so MPI's copy is the only one here.
#pragma once

#include "daemon/rank_rings.hpp"

#include <deque>
#include <mpi.h>
#include <poll.h>

namespace weft::rank {

class Cables {
  public:
    /// Takes ownership of the socket, and sends the rings' file on it.
    Cables(int socket, int tag);
    Cables(const Cables&) = delete;
    Cables& operator=(const Cables&) = delete;
    ~Cables() { close(); }

    /// Returns whether any record has moved.
    bool advance();
    [[nodiscard]] bool is_sending() const { return !sends_.empty(); }
    /// Asks the fabric for a wake-up. Returns false if there is something to send already.
    [[nodiscard]] bool may_sleep();
    [[nodiscard]] pollfd wish() const { return {.fd = socket_, .events = POLLIN, .revents = 0}; }
    /// Call it when the socket is readable.
    void read_socket();
    /// Closes the socket. Records that arrive later are dropped.
    void close();

  private:
    struct Send {
        MPI_Request request;
        uint64_t end;
    };

    bool send();
    bool receive();

    int socket_;
    int tag_;
    daemon::RankRings& rings_;
    uint64_t sent_ = 0; ///< a position in the outward ring
    std::deque<Send> sends_;
    bool lacks_room_ = false;
};

} // namespace weft::rank
