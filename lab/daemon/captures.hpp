// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A lab's captures, by number. Each runs on the rank that has its port. If its reader asked another
// rank, the stream goes there in notes.
#pragma once

#include "api/telemetry.hpp"
#include "base/connection.hpp"
#include "daemon/capture.hpp"
#include "daemon/rank_link.hpp"
#include "network/fabric.hpp"

#include <map>

namespace weft::daemon {

class SocketReader final : public Capture::Reader {
  public:
    SocketReader(posix::Reactor& reactor, posix::Fd socket)
        : connection_(reactor, std::move(socket), [] {}) {}

    void write(std::span<const std::byte> bytes) override { connection_.write(bytes); }
    void flush() override { connection_.flush(); }
    [[nodiscard]] size_t backlog() const override { return connection_.backlog(); }
    [[nodiscard]] bool has_gone() const override { return connection_.is_closed(); }

  private:
    posix::Connection connection_;
};

class Captures {
  public:
    Captures(posix::Reactor& reactor, fabric::Fabric& fabric)
        : reactor_(reactor), fabric_(fabric) {}

    void join(RankLink& ranks);

    // These two run in lockstep.
    /// `reader` is a socket on the rank `origin`.
    unsigned start(fabric::PortId end, Capture::Limits limits, uint32_t origin, posix::Fd reader);
    api::Capture stop(unsigned id);

    [[nodiscard]] bool are_idle() const { return running_.empty() && exits_.empty(); }
    /// Returns whether the fabric should wait for a capture's reader.
    bool flush(link::Time now);

  private:
    class FarReader;

    /// What starts each note. The stream's bytes follow in one from the port's rank.
    struct Note {
        enum Kind : uint8_t { bytes, end, backlog, hang_up };

        Kind kind{};
        unsigned id = 0;
        uint64_t written = 0; ///< backlog: how much of the stream the reader has taken
    };
    /// Where a far capture's stream comes out.
    struct Exit {
        Exit(posix::Reactor& reactor, posix::Fd socket, uint32_t from)
            : reader(reactor, std::move(socket), [] {}), rank(from) {}

        posix::Connection reader;
        uint32_t rank;
        uint64_t received = 0;
        uint64_t reported = 0;
        bool has_ended = false;
    };
    struct Known {
        uint32_t node = 0;
        api::Capture counts; ///< final once it has ended
    };

    void tell(uint32_t rank, Note note, std::span<const std::byte> rest = {});
    void hear(std::span<const std::byte> bytes);
    bool flush_exit(unsigned id, Exit& exit);

    posix::Reactor& reactor_;
    fabric::Fabric& fabric_;
    RankLink* ranks_ = nullptr;
    std::map<unsigned, Known> known_;
    std::map<unsigned, FarReader*> far_readers_;
    std::map<unsigned, Capture> running_;
    std::map<unsigned, Exit> exits_;
};

} // namespace weft::daemon
