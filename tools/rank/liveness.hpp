// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Which ranks are still there. MPI starts them and numbers them, but says nothing of one that has
// gone, so each says now and then that it is alive, and in the end why it ends.
#pragma once

#include "channel.hpp"

#include <chrono>
#include <optional>
#include <string>

namespace weft::rank {

class RankLiveness {
  public:
    using Clock = std::chrono::steady_clock;

    enum class Word : uint8_t {
        alive,
        finished, ///< its part has ended by itself
        stopped,  ///< because another has, or on a signal
    };
    struct Message {
        Word word;
        int status;
    };

    /// Every rank makes one at the same time.
    RankLiveness(int tag, Sends& sends);

    [[nodiscard]] int own() const { return own_; }
    [[nodiscard]] int size() const { return static_cast<int>(others_.size()); }

    /// Receives the message that a probe has found.
    void take(const MPI_Status& found);
    /// Says that this rank is alive, if that is due.
    void beat();
    /// It is the last thing that this rank sends. Only the first call counts.
    void leave(Message last);

    [[nodiscard]] bool has_any_left() const;
    [[nodiscard]] bool have_all_left() const;
    struct Failure {
        std::string words; ///< which name another rank, and say what has become of it
        int status;
    };
    [[nodiscard]] std::optional<Failure> find_failed() const;
    /// Such words, or none.
    [[nodiscard]] std::string find_silent(Clock::duration timeout) const;

  private:
    struct Rank {
        std::string machine;
        Message last{Word::alive, 0};
        Clock::time_point heard;
    };

    void tell_all(Message message);
    [[nodiscard]] std::string name_of(int rank) const;

    int tag_;
    Sends& sends_;
    int own_ = 0;
    Clock::time_point last_beat_ = Clock::now();
    std::vector<Rank> others_; ///< by rank, with this one among them
};

} // namespace weft::rank
