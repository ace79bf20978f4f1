// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/captures.hpp"

#include "base/refusal.hpp"
#include "network/lockstep.hpp"

namespace weft::daemon {

class Captures::FarReader final : public Capture::Reader {
  public:
    FarReader(Captures& all, unsigned id, uint32_t rank) : all_(all), id_(id), rank_(rank) {
        all.far_readers_[id] = this;
    }
    ~FarReader() override { all_.far_readers_.erase(id_); }

    void write(std::span<const std::byte> bytes) override {
        unsent_.insert(unsent_.end(), bytes.begin(), bytes.end());
        total_ += bytes.size();
    }
    void flush() override {
        if (!unsent_.empty()) {
            all_.tell(rank_, {Note::bytes, id_}, std::exchange(unsent_, {}));
        }
    }
    void end() override { all_.tell(rank_, {Note::end, id_}); }
    [[nodiscard]] size_t backlog() const override { return total_ - written; }
    [[nodiscard]] bool has_gone() const override { return has_hung_up; }

    uint64_t written = 0;
    bool has_hung_up = false;

  private:
    Captures& all_;
    unsigned id_;
    uint32_t rank_;
    std::vector<std::byte> unsent_;
    uint64_t total_ = 0;
};

void Captures::join(RankLink& ranks) {
    ranks_ = &ranks;
    ranks.on_note = [this](uint32_t /*rank*/, std::span<const std::byte> bytes) { hear(bytes); };
}

unsigned Captures::start(fabric::PortId end, Capture::Limits limits, uint32_t origin,
                         posix::Fd reader) {
    constexpr unsigned most_remembered = 4096;
    (void)fabric_.cable_at(end);
    const unsigned id = known_.empty() ? 1 : known_.rbegin()->first + 1;
    known_.erase(id - most_remembered);
    known_[id] = {end.node, {id}};
    if (fabric_.is_here(end.node) && reader) {
        running_.try_emplace(id, std::make_unique<SocketReader>(reactor_, std::move(reader)),
                             fabric_.node(end.node), end.port, limits);
    } else if (fabric_.is_here(end.node)) {
        running_.try_emplace(id, std::make_unique<FarReader>(*this, id, origin),
                             fabric_.node(end.node), end.port, limits);
    } else if (reader) {
        exits_.try_emplace(id, reactor_, std::move(reader), fabric_.rank_of(end.node));
    }
    await_all_ranks(fabric_); // so that both are ready before either goes on
    return id;
}

api::Capture Captures::stop(unsigned id) {
    if (!known_.contains(id)) {
        refuse("there is no capture {}", id);
    }
    return at(fabric_, known_[id].node, [&]() -> api::Capture {
        const auto running = running_.find(id);
        if (running == running_.end()) {
            return known_[id].counts;
        }
        running->second.stop();
        return {id, running->second.captured(), running->second.dropped()};
    });
}

bool Captures::flush(link::Time now) {
    bool holds = false;
    for (auto next = running_.begin(); next != running_.end();) {
        auto& [id, capture] = *next;
        if (capture.flush(now)) {
            holds |= capture.holds_up(now);
            ++next;
            continue;
        }
        if (const auto known = known_.find(id); known != known_.end()) {
            known->second.counts = {id, capture.captured(), capture.dropped()};
        }
        next = running_.erase(next);
    }
    for (auto next = exits_.begin(); next != exits_.end();) {
        next = flush_exit(next->first, next->second) ? std::next(next) : exits_.erase(next);
    }
    return holds;
}

/// Returns false once the stream has ended.
bool Captures::flush_exit(unsigned id, Exit& exit) {
    exit.reader.flush();
    if (exit.reader.is_closed()) {
        tell(exit.rank, {Note::hang_up, id});
        return false;
    }
    if (const uint64_t written = exit.received - exit.reader.backlog(); written != exit.reported) {
        tell(exit.rank, {Note::backlog, id, exit.reported = written});
    }
    return !exit.has_ended && !ranks_->is_closed();
}

void Captures::tell(uint32_t rank, Note note, std::span<const std::byte> rest) {
    std::vector<std::byte> bytes(sizeof note + rest.size());
    std::memcpy(bytes.data(), &note, sizeof note);
    std::ranges::copy(rest, bytes.begin() + sizeof note);
    ranks_->send_note(rank, bytes);
}

void Captures::hear(std::span<const std::byte> bytes) {
    Note note;
    std::memcpy(&note, bytes.data(), sizeof note);
    if (const auto exit = exits_.find(note.id); exit != exits_.end()) {
        exit->second.reader.write(bytes.subspan(sizeof note));
        exit->second.received += bytes.size() - sizeof note;
        exit->second.has_ended = note.kind == Note::end;
    } else if (const auto reader = far_readers_.find(note.id); reader != far_readers_.end()) {
        reader->second->written = std::max(reader->second->written, note.written);
        reader->second->has_hung_up = note.kind == Note::hang_up;
    }
}

} // namespace weft::daemon
