// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/process.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

#include <csignal>
#include <fcntl.h>
#include <iostream>
#include <iterator>
#include <poll.h>
#include <sstream>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weft {
namespace {

/// Runs in the forked child. It may allocate: the C library keeps malloc usable after a fork.
[[noreturn]] void become(Arguments arguments, Process::Options options, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, options.orphan_signal);
    if (options.orphan_signal != 0 && getppid() != parent) {
        _exit(1);
    }
    if (options.own_session) {
        setsid();
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    std::vector<int> fds{options.input, options.output, options.errors};
    fds.insert(fds.end(), options.more.begin(), options.more.end());
    for (int& fd : fds) { // move each above the targets, so that dup2() overwrites none
        fd = fd >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, fds.size()) : fd;
    }
    for (int target = 0; const int fd : fds) {
        if (fd >= 0) {
            dup2(fd, target);
        }
        ++target;
    }
    for (std::string& setting : options.environment) {
        putenv(setting.data());
    }
    std::vector<char*> argv;
    for (std::string& argument : arguments) {
        argv.push_back(argument.data());
    }
    argv.push_back(nullptr);
    execvp(argv[0], argv.data());
    const int error = errno;
    std::cerr << "weft: cannot run " << arguments[0] << ": "
              << std::generic_category().message(error) << '\n';
    _exit(error == ENOENT ? 127 : 126);
}

Captured collect(const Arguments& arguments, bool errors_too, int orphan_signal) {
    const posix::Fd nothing = posix::open("/dev/null", O_RDONLY);
    const posix::Fd output = posix::memory_file("output");
    const int status = Process{arguments,
                               {.input = nothing.get(),
                                .output = output.get(),
                                .errors = errors_too ? output.get() : -1,
                                .own_session = true,
                                .orphan_signal = orphan_signal}}
                           .wait();
    std::string text = read_file(weft::format("/proc/self/fd/{}", output.get()));
    text.erase(text.find_last_not_of('\n') + 1);
    return {status, text};
}

} // namespace

pid_t spawn(const Arguments& arguments, const Process::Options& options) {
    const pid_t parent = getpid();
    const pid_t child = posix::check(fork(), "fork");
    if (child == 0) {
        become(arguments, options, parent);
    }
    return child;
}

int exit_status_of(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Process::Process(const Arguments& arguments, const Options& options)
    : id_(spawn(arguments, options)),
      handle_(static_cast<int>(posix::check(syscall(SYS_pidfd_open, id_, 0), "pidfd_open"))) {}

Process::~Process() {
    if (!status_) {
        signal(SIGKILL);
        wait();
    }
}

void Process::signal(int number) const {
    syscall(SYS_pidfd_send_signal, handle_.get(), number, nullptr, 0);
}

std::optional<int> Process::wait_for(std::chrono::milliseconds timeout) {
    pollfd ended{.fd = handle_.get(), .events = POLLIN};
    return status_ || poll(&ended, 1, static_cast<int>(timeout.count())) == 1
               ? std::optional{wait()}
               : std::nullopt;
}

int Process::wait() {
    if (!status_) {
        int status = 0;
        waitpid(id_, &status, 0);
        status_ = exit_status_of(status);
    }
    return *status_;
}

Captured capture(const Arguments& arguments) { return collect(arguments, true, SIGKILL); }

/// "timeout 0" sets no time limit; it only forwards signals to the whole process group.
Captured run_job(const Arguments& arguments) {
    Arguments line{"timeout", "0"};
    append(line, arguments);
    return collect(line, false, SIGTERM);
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<pid_t> children_of(pid_t parent) {
    std::istringstream list{read_file(weft::format("/proc/{0}/task/{0}/children", parent))};
    return {std::istream_iterator<pid_t>{list}, {}};
}

void signal_command(pid_t wrapper, int number) {
    const std::vector<pid_t> children = children_of(wrapper);
    kill(children.empty() ? wrapper : children.front(), number);
}

void continue_descendants(pid_t ancestor) {
    for (std::vector<pid_t> left = children_of(ancestor); !left.empty();) {
        const pid_t next = left.back();
        left.pop_back();
        kill(next, SIGCONT);
        std::ranges::copy(children_of(next), std::back_inserter(left));
    }
}

void kill_descendants() {
    for (std::vector<pid_t> children; !(children = children_of(getpid())).empty();) {
        for (const pid_t child : children) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
    }
}

int take_signal(const posix::Fd& signals) {
    signalfd_siginfo info{};
    return read(signals.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

} // namespace weft
