// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A user's command in one guest. qemu/guest/overlay/usr/lib/weft/exec is the guest's half.
#pragma once

#include "api/guests.hpp"
#include "supervisor/machine.hpp"

namespace weft::lab {

/// The destructor kills the command and its descendants, as soon as the guest answers.
class Execution {
  public:
    /// `streams` are stdin, stdout and stderr; if it is empty, the output is collected instead.
    /// A fourth, if any, is the terminal whose size the guest's follows.
    /// `id` must come from Supervisor::next_command_id().
    Execution(Supervisor& lab, Machine& where, unsigned id, const api::Exec& request,
              std::vector<posix::Fd> streams);
    Execution(const Execution&) = delete;
    Execution& operator=(const Execution&) = delete;
    ~Execution();

    /// The command counts as ended about 5 s later, unless the guest reports that it is alive.
    void signal(int number);
    [[nodiscard]] bool has_ended() const;
    /// The exit status; call it after has_ended(). Throws if the guest's connection was lost.
    Task<int> status();

    /// The collected stdout (1) or stderr (2). The command is held up while too much is waiting.
    [[nodiscard]] bool has_output() const { return !is_attached_ && state_->session->has_output(); }
    std::string take_output(unsigned stream) {
        return is_attached_ ? "" : state_->session->take_output(stream);
    }

    Machine& machine;

  private:
    struct State {
        std::shared_ptr<Session> session;
        bool is_killed = false;
        std::optional<int> status; ///< overrides the session's exit status
    };

    void copy_terminal_size();
    static Task<> deliver(EventLoop& loop, Machine& machine, std::shared_ptr<State> state,
                          unsigned id, int number);

    Supervisor& lab_;
    unsigned id_;
    bool has_terminal_;
    bool is_attached_;
    posix::Fd terminal_;
    std::shared_ptr<State> state_ = std::make_shared<State>();
    std::multimap<unsigned, Execution*>::iterator entry_;
};

} // namespace weft::lab
