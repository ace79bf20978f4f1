// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One socket to this rank's part of the lab, and the messages that MPI carries for it.
#pragma once

#include "daemon/rank_message.hpp"

#include <list>
#include <mpi.h>
#include <poll.h>
#include <vector>

namespace weft::rank {

/// Messages that are on their way. Nothing here waits, so no two ranks can wait for each other.
class Sends {
  public:
    void start(int rank, int tag, std::span<const std::byte> bytes);
    /// Returns whether any is left.
    bool advance();
    [[nodiscard]] size_t bytes() const { return bytes_; }

  private:
    struct Send {
        std::vector<std::byte> bytes;
        MPI_Request request = MPI_REQUEST_NULL;
    };

    std::list<Send> sends_;
    size_t bytes_ = 0;
};

class Channel {
  public:
    /// It owns the socket.
    Channel(int socket, int tag, Sends& sends) : socket_(socket), tag_(tag), sends_(sends) {}
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel() { close(); }

    /// Sends on what the part has written, and writes what has come for it. Returns whether there
    /// was anything.
    bool advance();
    /// Receives the message that a probe has found.
    void take(const MPI_Status& found);
    /// What comes afterwards is dropped.
    void close();
    [[nodiscard]] pollfd wish() const;

  private:
    [[nodiscard]] bool may_read() const;
    bool read();
    bool write();

    int socket_;
    int tag_;
    Sends& sends_;
    std::vector<std::byte> input_;
    size_t filled_ = 0; ///< of input_
    std::vector<std::byte> output_;
    size_t written_ = 0; ///< of output_
};

} // namespace weft::rank
