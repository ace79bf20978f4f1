// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"

#include <sys/socket.h>
#include <thread>

namespace weft::cli {

using namespace std::chrono_literals;

const Arguments& Invocation::command(std::string_view example) const {
    if (trailing.empty()) {
        refuse(R"(give the command after "--", as in: {})", example);
    }
    return trailing;
}

CLI::App& add_command(CLI::App& app, Invocation& invocation, const std::string& name,
                      const std::string& summary, std::function<int()> action) {
    CLI::App& command = *app.add_subcommand(name, summary);
    const bool is_nested = app.get_parent() != nullptr;
    command.callback([&invocation, &command, name = is_nested ? app.get_name() + ' ' + name : name,
                      action = std::move(action)] {
        if (!invocation.trailing.empty() &&
            command.get_usage().find("-- COMMAND") == std::string::npos) {
            refuse(
                R"("weft {}" takes no command after "--"; "weft exec", "weft run" and "weft mad" do)",
                name);
        }
        invocation.status = action();
    });
    return command;
}

CLI::App& add_lab_command(CLI::App& app, Invocation& invocation, const std::string& name,
                          const std::string& summary, std::function<int()> action) {
    CLI::App& command = add_command(app, invocation, name, summary, std::move(action));
    add_lab_option(command, invocation);
    return command;
}

CLI::App& add_group(CLI::App& app, Invocation& invocation, const std::string& name,
                    const std::string& summary) {
    CLI::App& group = *app.add_subcommand(name, summary)->require_subcommand(1);
    add_lab_option(group, invocation);
    return group;
}

void add_lab_option(CLI::App& command, Invocation& invocation) {
    add_value(command, "--lab", invocation.lab_name, "NAME",
              "Which lab (default: $WEFT_LAB, or \"default\")");
}

void add_json_flag(CLI::App& command, Invocation& invocation) {
    command.add_flag("--json", invocation.json, "Print JSON");
}

void check_signals(const posix::Fd& signals) {
    if (const int number = take_signal(signals)) {
        throw Interrupted{number};
    }
}

Json status_of(const lab::LabFolder& lab) try {
    api::Pending pending{lab, api::GetLab{}};
    pending.timeout_to_accept = 10s;
    return api::parse(pending.wait());
} catch (const Failure& failure) {
    return api::encode(
        lab.is_running()
            ? api::LabStatus{lab.name(), api::LabState::unresponsive, {}, failure.what()}
            : api::LabStatus{lab.name()});
}

/// Sends SIGCONT in case the supervisor is suspended, and SIGKILL if it takes over a minute.
void stop_lab(const lab::LabFolder& lab) {
    constexpr unsigned looks_in_a_minute = 1200;
    unsigned looks = 0;
    for (bool has_replied = false; lab.is_running(); std::this_thread::sleep_for(2ms)) {
        try {
            api::Pending down{lab, api::Down{}};
            down.on_event = has_replied ? nullptr : print_progress;
            ucred peer{};
            socklen_t size = sizeof peer;
            getsockopt(down.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
            down.wait([&] {
                if (peer.pid > 0 && peer.pid != getpid()) {
                    kill(peer.pid, ++looks < looks_in_a_minute ? SIGCONT : SIGKILL);
                }
            });
            has_replied = true;
        } catch (const Failure&) { // NOLINT(bugprone-empty-catch): it is starting or just ended
        }
    }
}

} // namespace weft::cli
