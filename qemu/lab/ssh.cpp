// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "lab/ssh.hpp"

#include "lab/guest_settings.hpp"
#include "lab/readiness.hpp"
#include "lab/text.hpp"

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
    // Without the keeper's connection, ssh would try to make one of its own.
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
    // With a terminal, ssh must stay in its session to learn its size, and Ctrl-C is just a key.
    Process session{
        ssh_session_command(lab, plan, guest, {request.terminal ? "-tt" : "-T"}, script),
        {.input = input.get(), .own_session = !request.terminal}};
    bool signalled = false;
    std::optional<int> status;
    while (!(status = session.wait_for(50ms))) {
        lab.check(guest.name);
        if (const int number = take_signal(signals)) {
            // A second signal means that the first did not work. The command may not have started
            // yet.
            const int sent = std::exchange(signalled, true) ? SIGKILL : number;
            capture(ssh_session_command(
                lab, plan, guest, {"-T"},
                std::format(
                    "for try in 1 2 3 4 5; do [ -s /run/weft/exec-{0} ] || sleep 0.2; done; "
                    "read -r group </run/weft/exec-{0} && kill -{1} -$group",
                    id, sent)));
            if (sent == SIGKILL) {
                return 128 + number;
            }
        }
    }
    // Either the command's own status, or the guest has gone; the keeper soon knows which.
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
