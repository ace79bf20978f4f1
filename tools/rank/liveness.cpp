// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "liveness.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weft::rank {

RankLiveness::RankLiveness(int tag, Sends& sends) : tag_(tag), sends_(sends) {
    using Name = std::array<char, MPI_MAX_PROCESSOR_NAME>;
    int size = 0;
    int length = 0;
    Name name{};
    MPI_Comm_rank(MPI_COMM_WORLD, &own_);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(name.data(), &length);
    std::vector<Name> names(size);
    MPI_Allgather(name.data(), sizeof name, MPI_CHAR, names.data(), sizeof name, MPI_CHAR,
                  MPI_COMM_WORLD);
    for (const Name& each : names) {
        others_.push_back({.machine = each.data(), .heard = Clock::now()});
    }
}

void RankLiveness::take(const MPI_Status& found) {
    Rank& rank = others_[found.MPI_SOURCE];
    MPI_Recv(&rank.last, sizeof rank.last, MPI_BYTE, found.MPI_SOURCE, tag_, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    rank.heard = Clock::now();
}

void RankLiveness::tell_all(Message message) {
    others_[own_].last = message;
    others_[own_].heard = Clock::now();
    for (int rank = 0; rank < size(); ++rank) {
        if (rank != own_) {
            sends_.start(rank, tag_, as_bytes(std::span{&message, 1}));
        }
    }
}

void RankLiveness::beat() {
    const Rank& self = others_[own_];
    // If this process was paused for over 2 s, the others may have been too: discount the pause.
    if (const auto pause = Clock::now() - std::exchange(last_beat_, Clock::now());
        pause > std::chrono::seconds{2}) {
        for (Rank& rank : others_) {
            rank.heard = std::min(rank.heard + pause, last_beat_);
        }
    }
    if (self.last.word == Word::alive && Clock::now() - self.heard > std::chrono::seconds{1}) {
        tell_all(self.last);
    }
}

void RankLiveness::leave(Message last) {
    if (others_[own_].last.word == Word::alive) {
        tell_all(last);
    }
}

bool RankLiveness::has_any_left() const {
    return std::ranges::any_of(others_,
                               [](const Rank& rank) { return rank.last.word != Word::alive; });
}

bool RankLiveness::have_all_left() const {
    return std::ranges::none_of(others_,
                                [](const Rank& rank) { return rank.last.word == Word::alive; });
}

std::string RankLiveness::name_of(int rank) const {
    return "rank " + std::to_string(rank) + " on " + others_[rank].machine;
}

/// Skips rank 0: its status is that of the user's command, not a failure of the lab.
std::optional<RankLiveness::Failure> RankLiveness::find_failed() const {
    for (int rank = 1; rank < size(); ++rank) {
        if (const Message last = others_[rank].last;
            rank != own_ && last.word == Word::finished && last.status != 0) {
            return Failure{name_of(rank) + " has ended with status " + std::to_string(last.status),
                           last.status};
        }
    }
    return {};
}

std::string RankLiveness::find_silent(Clock::duration timeout) const {
    for (int rank = 0; rank < size(); ++rank) {
        if (rank != own_ && others_[rank].last.word == Word::alive &&
            Clock::now() - others_[rank].heard >= timeout) {
            return name_of(rank) + " does not answer";
        }
    }
    return {};
}

} // namespace weft::rank
