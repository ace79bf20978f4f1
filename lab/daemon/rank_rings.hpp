// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The memory that a rank's fabric shares with its weft-rank, which sends from it and receives into
// it by MPI: a ring of records in each direction. A socket between the two carries this file's
// descriptor first, and then only bytes that wake its reader.
//
// weft-rank is built with the host's own compiler, so keep this header simple.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <sys/socket.h>

namespace weft::daemon {

/// For one writer and one reader. Positions count bytes since the start, and never wrap.
class RankRing {
  public:
    static constexpr size_t longest_record = 1280 << 10;

    struct Record {
        uint32_t rank; ///< the destination when sending, the source when receiving
        std::span<std::byte> bytes;
        uint64_t end; ///< the position after it
    };

    /// Room for a record, which write() then hands over; nullopt if the ring is too full.
    std::optional<Record> reserve(uint32_t rank, size_t size) {
        const uint64_t start = written_.load(std::memory_order_relaxed);
        const uint64_t end = end_of(start, size);
        if (end - read_.load() > capacity) {
            return std::nullopt;
        }
        heading_at(start) = {rank, static_cast<uint32_t>(size)};
        return record_at(start);
    }
    void write(const Record& record) { written_ = record.end; }

    [[nodiscard]] uint64_t oldest() const { return read_.load(std::memory_order_relaxed); }
    /// The record at that position, which is oldest() or the end of another, if it is written.
    std::optional<Record> read(uint64_t position) {
        return position != written_.load() ? std::optional{record_at(position)} : std::nullopt;
    }
    /// Gives back all the room before that position.
    void release(uint64_t position) { read_ = position; }

  private:
    static constexpr size_t capacity = 6 << 20;

    struct alignas(64) Heading {
        uint32_t rank;
        uint32_t size;
    };

    static uint64_t end_of(uint64_t start, size_t size) {
        return start + (sizeof(Heading) * (1 + ((size + sizeof(Heading) - 1) / sizeof(Heading))));
    }
    Heading& heading_at(uint64_t position) { return lines_[position % capacity / sizeof(Heading)]; }
    Record record_at(uint64_t position) {
        Heading& heading = heading_at(position);
        return {heading.rank,
                {reinterpret_cast<std::byte*>(&heading + 1), heading.size},
                end_of(position, heading.size)};
    }

    alignas(64) std::atomic<uint64_t> written_;
    alignas(64) std::atomic<uint64_t> read_;
    /// A record that would wrap runs on past the capacity instead.
    std::array<Heading, ((capacity + longest_record) / sizeof(Heading)) + 1> lines_;
};

/// It is all zeros at first.
struct RankRings {
    /// A side that sleeps says so here, looks at the rings once more, and then waits on the socket.
    struct alignas(64) Sleeper {
        enum Wish : uint32_t { nothing, records, records_or_room };

        /// Call it after writing, or with `records_or_room` after releasing.
        void wake(int socket, Wish least = records) {
            if (wish.load() >= least && wish.exchange(nothing) != nothing) {
                send(socket, ".", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
            }
        }

        std::atomic<Wish> wish;
    };

    Sleeper fabric;
    Sleeper relay;
    RankRing outward;
    RankRing inward;
};

} // namespace weft::daemon
