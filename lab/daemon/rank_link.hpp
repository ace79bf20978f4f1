// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// This rank's way to the others, through weft-rank. Sending never waits: what the ring has no room
// for is kept here, so two ranks cannot block each other.
#pragma once

#include "base/reactor.hpp"
#include "daemon/rank_rings.hpp"
#include "network/shards.hpp"

#include <deque>

namespace weft::daemon {

class RankLink final : public fabric::Ranks {
  public:
    struct Gone : std::runtime_error {
        Gone() : runtime_error("another rank of the lab has ended") {}
    };

    RankLink(posix::Reactor& reactor, posix::Fd socket, fabric::Shards& shards);

    void send_mail(uint32_t rank, std::span<const std::byte> bytes) override {
        post(rank, mail, bytes);
    }
    void send(uint32_t rank, std::string_view text) override {
        post(rank, value, as_bytes(std::span{text}));
    }
    [[nodiscard]] bool has_value(uint32_t rank) const override { return !values_[rank].empty(); }
    std::string take(uint32_t rank) override;

    /// For what needs no lockstep. The other rank gives it to its `on_note`.
    void send_note(uint32_t rank, std::span<const std::byte> bytes) { post(rank, note, bytes); }
    std::function<void(uint32_t rank, std::span<const std::byte>)> on_note;

    /// Takes what has come, and sends what has waited. Call it between turns. Returns whether
    /// anything had come.
    bool pump();
    /// Asks to be woken through the reactor. Returns false if there is something to pump already.
    [[nodiscard]] bool may_sleep();
    [[nodiscard]] bool is_closed() const { return !watch_; }

  private:
    /// The last byte of each record.
    enum Kind : uint8_t { mail, value, note, continued };

    void post(uint32_t rank, Kind kind, std::span<const std::byte> bytes);
    bool write(uint32_t rank, Kind kind, std::span<const std::byte> bytes);
    void hear(uint32_t rank, Kind kind, std::span<const std::byte> bytes);
    void read_socket();

    struct Unsent {
        uint32_t rank;
        Kind kind;
        std::vector<std::byte> bytes;
    };

    fabric::Shards& shards_;
    posix::Fd socket_;
    posix::Mapping mapping_;
    RankRings& rings_;
    std::deque<Unsent> unsent_;
    std::vector<std::vector<std::byte>> unfinished_; ///< by rank: the records that are continued
    std::vector<std::deque<std::string>> values_;    ///< by rank
    bool has_hung_up_ = false;
    std::optional<posix::Reactor::Watch> watch_;
};

} // namespace weft::daemon
