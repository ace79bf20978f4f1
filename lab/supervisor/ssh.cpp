// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/ssh.hpp"

#include "base/text.hpp"
#include "config/guest_settings.hpp"
#include "supervisor/readiness.hpp"

#include <csignal>
#include <fcntl.h>
#include <random>
#include <thread>
#include <unistd.h>

namespace weft::lab {
namespace {

using namespace std::chrono_literals;

constexpr int ssh_failed = 255;

/// The guest's shell gets the whole command as one argument, which Linux limits to 128 KiB.
constexpr size_t longest_script = 130'000;

Arguments ssh(const Guest& guest) {
    return {"ssh",  "-F",           "none",
            "-l",   "root",         "-e",
            "none", "-S",           Lab::inside(guest.name, Lab::ssh_socket),
            "-o",   "BatchMode=yes"};
}

std::string script_for(const Plan& plan, const GuestCommand& request, const std::string& id) {
    std::error_code no_folder;
    const Path here = std::filesystem::current_path(no_folder);
    Arguments words{"set", "--", id, plan.is_shared(here) ? here.string() : "", request.user};
    append(words, request.environment);
    words.emplace_back("--");
    append(words, request.command);
    std::string script = shell_words(words) + "; . /usr/lib/weft/exec";
    if (script.size() > longest_script) {
        throw Failure(Status::usage,
                      "the command takes {} bytes once quoted, and the limit is {}; pass long "
                      "input by a stream or a --share",
                      script.size(), longest_script);
    }
    return script;
}

/// Signals for a command in a guest, and for all that it has started.
class Signaller {
  public:
    using Clock = std::chrono::steady_clock;

    Signaller(const Lab& lab, const Plan& plan, const Guest& guest, const std::string& id)
        : command_([&, id](int number) {
              return ssh_session_command(lab, plan, guest, {"-T"},
                                         std::format("/usr/lib/weft/signal {} {}", id, number));
          }),
          reaper_(reaper_command(), {.input = lifeline_.second.get(),
                                     .output = nothing_.get(),
                                     .errors = nothing_.get(),
                                     .own_session = true,
                                     .orphan_signal = 0}) {}

    void send(int number) {
        give_up_at_ = Clock::now() + grace;
        ask(number);
    }

    /// After a signal: whether the command has neither ended nor been seen alive for seconds. The
    /// guest does not answer then, or the command's last output has no reader.
    bool has_lost_touch() {
        if (const std::optional<int> status = asking_ ? asking_->wait_for(0ms) : std::nullopt) {
            give_up_at_ = status == 0 ? Clock::now() + grace : give_up_at_;
            ask_at_ = Clock::now() + 500ms;
            asking_.reset();
        } else if (!asking_ && Clock::now() >= ask_at_) {
            ask(0);
        }
        return Clock::now() >= give_up_at_;
    }

    /// If the guest does not answer within a second, that happens when it does, even after we have
    /// ended.
    void kill() {
        lifeline_.first = {};
        reaper_.wait_for(1s);
        reaper_.release();
    }

  private:
    static constexpr auto grace = 5s;

    /// It kills the command when its input ends, as it does if we are killed. Our destructor ends
    /// it before that.
    [[nodiscard]] Arguments reaper_command() const {
        Arguments line{"sh", "-c", R"(read -r never; "$@"; exit)", "weft-reaper"};
        append(line, command_(SIGKILL));
        return line;
    }

    void ask(int number) {
        asking_.emplace(command_(number), Process::Options{.input = nothing_.get(),
                                                           .output = nothing_.get(),
                                                           .errors = nothing_.get(),
                                                           .own_session = true});
    }

    std::function<Arguments(int)> command_;
    posix::Fd nothing_ = posix::open("/dev/null", O_RDWR);
    std::pair<posix::Fd, posix::Fd> lifeline_ = posix::socket_pair();
    Process reaper_;
    std::optional<Process> asking_;
    Clock::time_point ask_at_;
    Clock::time_point give_up_at_;
};

} // namespace

Arguments ssh_master_command(const Lab& lab, const Plan& plan, const Guest& guest) {
    Arguments line = ssh(guest);
    // Only this user can reach the socket, so there is nobody for a host key to rule out.
    append(line, {"-M", "-N", "-i", Lab::inside(key_file, ""), "-o", "LogLevel=ERROR", "-o",
                  "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "-o",
                  std::format("ProxyCommand=socat -b 65536 - 'UNIX-CONNECT:{}!!UNIX-CONNECT:{}'",
                              Lab::inside(guest.name, Lab::output_socket),
                              Lab::inside(guest.name, Lab::input_socket)),
                  "guest"});
    Arguments binds = lab.bind_inside();
    append(binds, {"--setenv", "SHELL", "/bin/sh"});
    return plan.image.enter(binds, line);
}

Arguments ssh_session_command(const Lab& lab, const Plan& plan, const Guest& guest,
                              const Arguments& options, const std::string& script) {
    Arguments line = ssh(guest);
    append(line, options);
    // Without the supervisor's connection, ssh would try to make one of its own.
    append(line, {"-q", "-o", "ProxyCommand=false", "guest"});
    if (!script.empty()) {
        line.push_back(script);
    }
    return plan.image.enter(lab.bind_inside(), line);
}

std::string hotplug_script(const Guest& guest, const std::vector<uint32_t>& adapters,
                           bool are_out) {
    std::string script = std::format("/usr/lib/weft/hotplug {}", are_out ? "out" : "in");
    for (const uint32_t index : adapters) {
        script += std::format(" {}", std::ranges::find(guest.adapters, index) -
                                         guest.adapters.begin() + 1);
    }
    return script;
}

std::string capture_in_guest(const Lab& lab, const Plan& plan, const Guest& guest,
                             const std::string& script) {
    wait_for_guest(lab, guest);
    const Captured result = capture(ssh_session_command(lab, plan, guest, {"-T"}, script));
    if (result.status != 0) {
        lab.check(guest.name);
        throw Failure(Status::lab, "in {}, {} failed with status {}:\n{}", guest.name, script,
                      result.status, printable(result.output, true));
    }
    return result.output;
}

int run_in_guest(const Lab& lab, const Plan& plan, const Guest& guest,
                 const GuestCommand& request) {
    std::random_device random;
    const std::string id = std::format("{:08x}{:08x}", random(), random());
    const std::string script = script_for(plan, request, id);
    wait_for_guest(lab, guest);

    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
    // A job in the background must not take what is typed for the shell.
    const bool in_background = isatty(STDIN_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) > 0 &&
                               tcgetpgrp(STDIN_FILENO) != getpgrp();
    const posix::Fd input = in_background ? posix::open("/dev/null", O_RDONLY) : posix::Fd{};
    std::optional<Signaller> signaller;
    if (!request.terminal) {
        signaller.emplace(lab, plan, guest, id);
    }
    // With a terminal, ssh must stay in its session to learn its size, and Ctrl-C is just a key.
    Process session{
        ssh_session_command(lab, plan, guest, {request.terminal ? "-tt" : "-T"}, script),
        {.input = input.get(), .own_session = !request.terminal}};
    int first_signal = 0;
    Signaller::Clock::time_point signalled_at;
    std::optional<int> status;
    while (!(status = session.wait_for(50ms))) {
        lab.check(guest.name);
        const int number = take_signal(signals);
        if (!signaller) {
            if (number != 0) { // it hangs up, which spares what "nohup" has started
                session.signal(SIGTERM);
                session.wait_for(1s);
                return 128 + number;
            }
            continue;
        }
        if (number != 0 && first_signal == 0) {
            signaller->send(first_signal = number);
            signalled_at = Signaller::Clock::now();
            continue;
        }
        // timeout(1) sends its one signal twice, to us and to our process group.
        const bool insists = number != 0 && Signaller::Clock::now() - signalled_at > 100ms;
        if (insists || (first_signal != 0 && signaller->has_lost_touch())) {
            signaller->kill();
            return 128 + (insists ? number : first_signal);
        }
    }
    // Either the command's own status, or the guest has gone; the supervisor soon knows which.
    if (status == ssh_failed &&
        capture(ssh_session_command(lab, plan, guest, {"-O", "check"})).status != 0) {
        for (int attempt = 0; attempt < 10; ++attempt) {
            lab.check(guest.name);
            std::this_thread::sleep_for(100ms);
        }
        throw Failure(Status::lab, "the connection to {} was lost before the command ended",
                      guest.name);
    }
    return *status;
}

} // namespace weft::lab
