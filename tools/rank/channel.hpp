// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Relays messages between MPI and the socket of this rank's part of the lab ("weft part").
#pragma once

#include "daemon/rank_message.hpp"

#include <list>
#include <mpi.h>
#include <vector>

namespace weft::rank {

/// The outstanding MPI_Isend calls. Nothing here blocks, so two ranks cannot deadlock.
class Sends {
  public:
    void start(int rank, int tag, std::span<const std::byte> bytes);
    /// Frees the completed sends. Returns whether any is still outstanding.
    bool advance();

  private:
    struct Send {
        std::vector<std::byte> bytes;
        MPI_Request request = MPI_REQUEST_NULL;
    };

    std::list<Send> sends_;
};

class Channel {
  public:
    /// Takes ownership of the socket.
    Channel(int socket, int tag, Sends& sends) : socket_(socket), tag_(tag), sends_(sends) {}
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel() { close(); }

    /// Forwards the socket's input to MPI, and writes received messages to the socket. Returns
    /// whether any bytes moved.
    bool advance();
    /// Receives the message that a probe has found.
    void take(const MPI_Status& found);
    /// Closes the socket. Messages that arrive later are dropped.
    void close();

  private:
    bool read();
    bool write();

    int socket_;
    int tag_;
    Sends& sends_;
    std::vector<std::byte> input_;
    size_t filled_ = 0; ///< bytes of input_ in use
    std::vector<std::byte> output_;
    size_t written_ = 0; ///< bytes of output_ already written
};

} // namespace weft::rank
