// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Tracks which ranks are alive. MPI does not report a rank's death, so each rank sends a heartbeat
// every second, and a last message that says why it ends.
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
        stopped,  ///< because another rank has ended, or on a signal
    };
    struct Message {
        Word word;
        int status;
    };

    /// Collective: every rank must construct one at the same point.
    RankLiveness(int tag, Sends& sends);

    [[nodiscard]] int own() const { return own_; }
    [[nodiscard]] int size() const { return static_cast<int>(others_.size()); }

    /// Receives the message that a probe has found.
    void take(const MPI_Status& found);
    /// Sends a heartbeat, if one is due.
    void beat();
    /// Sends this rank's last message. Only the first call has an effect.
    void leave(Message last);

    [[nodiscard]] bool has_any_left() const;
    [[nodiscard]] bool have_all_left() const;
    struct Failure {
        std::string words; ///< a message that names the rank and says how it ended
        int status;
    };
    [[nodiscard]] std::optional<Failure> find_failed() const;
    /// A message that names a rank not heard from for `timeout`; empty if there is none.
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
    std::vector<Rank> others_; ///< indexed by rank, including this one
};

} // namespace weft::rank
