// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Child processes. Unless its options say so, none outlives the process that started it, however
// that one ends.
#pragma once

#include "base/posix.hpp"

#include <chrono>
#include <csignal>
#include <optional>
#include <vector>

namespace weft {

using Arguments = std::vector<std::string>;

inline void append(Arguments& to, const Arguments& more) {
    to.insert(to.end(), more.begin(), more.end());
}

class Process {
  public:
    struct Options {
        int input = -1; ///< -1 inherits
        int output = -1;
        int errors = -1;
        std::vector<int> more;       ///< become the child's descriptors 3, 4 and so on
        Arguments environment;       ///< NAME=VALUE, added to ours
        bool own_session = false;    ///< so that Ctrl-C does not reach the child
        int orphan_signal = SIGKILL; ///< sent to the child if we exit first; 0 for none
    };

    /// A program that cannot be run says so on its standard error, and exits with 126 or 127.
    Process(const Arguments& arguments, const Options& options);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    [[nodiscard]] pid_t id() const { return id_; }
    void signal(int number) const;

    /// The exit status, or 128 plus the fatal signal; nullopt if it still runs after `timeout`.
    std::optional<int> wait_for(std::chrono::milliseconds timeout);
    int wait();

  private:
    pid_t id_;
    posix::Fd handle_;
    std::optional<int> status_;
};

/// Starts a child as Process does, but the caller must reap it.
pid_t spawn(const Arguments& arguments, const Process::Options& options);
/// Converts a waitpid() status to the exit status that a shell would report.
int exit_status_of(int wait_status);
std::vector<pid_t> children_of(pid_t parent);
/// Signals the command that a wrapper runs, for wrappers such as bubblewrap that forward no signal.
void signal_command(pid_t wrapper, int number);

struct Captured {
    int status;
    std::string output;
};

/// Runs a short command, and captures its standard output and standard error together.
Captured capture(const Arguments& arguments);
/// Runs a script that starts many processes, which all end if we do. Its standard error is ours.
Captured run_job(const Arguments& arguments);

/// Makes orphaned descendants our children, so that kill_descendants() can find them.
void adopt_orphans();
/// Sends SIGCONT to all of a process's descendants.
void continue_descendants(pid_t ancestor);
/// Kills all our descendants, and returns when they have exited.
void kill_descendants();

/// The next signal that posix::catch_signals() has caught, or 0.
int take_signal(const posix::Fd& signals);

} // namespace weft
