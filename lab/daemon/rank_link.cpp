// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/rank_link.hpp"

#include "base/refusal.hpp"

#include <poll.h>
#include <thread>

namespace weft::daemon {
namespace {

posix::Fd receive_rings(const posix::Fd& socket) {
    std::array<std::byte, 1> byte{};
    std::vector<posix::Fd> files;
    struct stat status{};
    if (posix::receive_with_fds(socket.get(), byte, files) != 1 || files.size() != 1 ||
        fstat(files.front().get(), &status) != 0 || status.st_size != sizeof(RankRings)) {
        refuse(R"(that socket is not from this weft's weft-rank; run "make ranks" again)");
    }
    return std::move(files.front());
}

} // namespace

RankLink::RankLink(posix::Reactor& reactor, posix::Fd socket, fabric::Shards& shards)
    : Ranks(shards.division.rank, shards.division.ranks), shards_(shards),
      socket_(std::move(socket)), mapping_(receive_rings(socket_), sizeof(RankRings), true),
      rings_(*reinterpret_cast<RankRings*>(mapping_.bytes().data())), unfinished_(count),
      values_(count),
      watch_(std::in_place, reactor, socket_.duplicate(), [this] { read_socket(); }) {
    shards.join(*this);
}

void RankLink::read_socket() {
    std::array<std::byte, 64> bytes{};
    const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    has_hung_up_ |= size == 0 || (size < 0 && errno != EAGAIN);
}

bool RankLink::write(uint32_t rank, Kind kind, std::span<const std::byte> bytes) {
    const std::optional<RankRing::Record> record = rings_.outward.reserve(rank, bytes.size() + 1);
    if (record) {
        *std::ranges::copy(bytes, record->bytes.begin()).out = std::byte{kind};
        rings_.outward.write(*record);
        rings_.relay.wake(socket_.get());
    }
    return record.has_value();
}

void RankLink::post(uint32_t rank, Kind kind, std::span<const std::byte> bytes) {
    for (bool is_last = has_hung_up_; !is_last;) {
        const auto part = bytes.first(std::min(bytes.size(), RankRing::longest_record - 1));
        bytes = bytes.subspan(part.size());
        is_last = bytes.empty();
        if (!unsent_.empty() || !write(rank, is_last ? kind : continued, part)) {
            unsent_.push_back({rank, is_last ? kind : continued, {part.begin(), part.end()}});
        }
    }
}

void RankLink::hear(uint32_t rank, Kind kind, std::span<const std::byte> bytes) {
    std::vector<std::byte> whole;
    if (std::vector<std::byte>& start = unfinished_[rank]; kind == continued || !start.empty()) {
        start.insert(start.end(), bytes.begin(), bytes.end());
        if (kind == continued) {
            return;
        }
        bytes = whole = std::exchange(start, {});
    }
    if (kind == mail) {
        shards_.hear(bytes);
        shards_.settle();
    } else if (kind == value) {
        values_[rank].emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    } else {
        on_note(rank, bytes);
    }
}

bool RankLink::pump() {
    constexpr size_t most_at_once = 1 << 20;
    rings_.fabric.wish.store(RankRings::Sleeper::nothing, std::memory_order_relaxed);
    while (!unsent_.empty() &&
           write(unsent_.front().rank, unsent_.front().kind, unsent_.front().bytes)) {
        unsent_.pop_front();
    }
    const uint64_t start = rings_.inward.oldest();
    for (uint64_t position = start; position - start < most_at_once;) {
        const std::optional<RankRing::Record> record = rings_.inward.read(position);
        if (!record) {
            if (has_hung_up_) {
                watch_.reset();
            }
            break;
        }
        hear(record->rank, Kind(record->bytes.back()),
             record->bytes.first(record->bytes.size() - 1));
        rings_.inward.release(position = record->end);
        rings_.relay.wake(socket_.get(), RankRings::Sleeper::records_or_room);
    }
    return rings_.inward.oldest() != start;
}

bool RankLink::may_sleep() {
    rings_.fabric.wish =
        unsent_.empty() ? RankRings::Sleeper::records : RankRings::Sleeper::records_or_room;
    return is_closed() ||
           (!rings_.inward.read(rings_.inward.oldest()) &&
            (unsent_.empty() || !rings_.outward.reserve(0, unsent_.front().bytes.size() + 1)));
}

/// The other rank is in the same code, and so mostly answers in microseconds.
std::string RankLink::take(uint32_t rank) {
    constexpr unsigned looks_before_sleeping = 200;
    for (unsigned looks = 0; values_[rank].empty(); ++looks) {
        if (is_closed()) {
            throw Gone{};
        }
        if (pump()) {
            continue;
        }
        if (looks < looks_before_sleeping) {
            std::this_thread::yield();
        } else if (pollfd ready{.fd = socket_.get(), .events = POLLIN}; may_sleep()) {
            poll(&ready, 1, -1);
            read_socket();
        }
    }
    std::string first = std::move(values_[rank].front());
    values_[rank].pop_front();
    return first;
}

} // namespace weft::daemon
