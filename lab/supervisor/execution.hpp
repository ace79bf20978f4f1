// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A user's command in one guest. qemu/guest/overlay/usr/lib/weft/exec is the guest's half.
#pragma once

#include "api/guests.hpp"
#include "supervisor/machine.hpp"

namespace weft::lab {

/// Destroying it kills the command and all that it has started, as soon as the guest answers.
class Execution {
  public:
    /// `streams` are the command's three, or else none, and then its output is collected. The id
    /// must be from Supervisor::next_command_id().
    Execution(Supervisor& lab, Machine& where, unsigned id, const api::Exec& request,
              std::span<const posix::Fd> streams);
    Execution(const Execution&) = delete;
    Execution& operator=(const Execution&) = delete;
    ~Execution();

    /// Unless the command is seen to be alive, it counts as ended five seconds later.
    void signal(int number);
    [[nodiscard]] bool has_ended() const;
    /// Once it has ended. Throws if that was because the guest has gone.
    Task<int> status();

    /// What has been collected of standard output (0) or error (1). No more comes while there is
    /// much.
    [[nodiscard]] std::string& output(unsigned stream) const { return state_->output.at(stream); }

    Machine& machine;

  private:
    struct State {
        Child session;
        std::array<std::string, 2> output;
        unsigned open_streams = 0;
        bool is_killed = false;
        std::optional<int> status; ///< in place of the session's
    };

    posix::Fd collect(unsigned stream);
    static Task<> deliver(EventLoop& loop, Machine& machine, std::shared_ptr<State> state,
                          unsigned id, int number);

    Supervisor& lab_;
    unsigned id_;
    bool has_terminal_;
    std::shared_ptr<State> state_ = std::make_shared<State>();
    std::multimap<unsigned, Execution*>::iterator entry_;
};

} // namespace weft::lab
