// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/execution.hpp"

#include "config/native_hosts.hpp"
#include "host/plan.hpp"
#include "supervisor/supervisor.hpp"

#include <sys/ioctl.h>

namespace weft::lab {
namespace {

/// Adds the client's variables, but for those that tell of its shell or its machine. Returns a
/// command that sets those that a shell cannot, such as bash's functions, and runs its arguments.
Arguments inherit_variables(const api::Exec& request, Arguments& words) {
    Arguments setter{"/usr/bin/env", "--"};
    for (const std::string& each : request.inherited.value_or(api::Texts{})) {
        const std::string name = each.substr(0, each.find('='));
        if (name != each &&
            std::ranges::count(std::array{"", "_", "HOSTNAME", "OLDPWD", "PWD"}, name) == 0) {
            (api::is_variable(each) ? words : setter)
                .push_back(name == "PATH" ? with_borrowed_programs(each) : each);
        }
    }
    const bool can_follow =
        !request.command.empty() && request.command.front().find('=') == std::string::npos;
    return setter.size() > 2 && can_follow ? setter : Arguments{};
}

std::string script_for(const Plan& plan, const Machine& machine, const api::Exec& request,
                       unsigned id) {
    // The guest's shell gets the whole command as one argument, which Linux limits to 128 KiB.
    constexpr size_t longest = 130'000;
    const std::string folder = request.folder.value_or("");
    const bool has_real_root = machine.host.is_native() && !plan.natives.have_guests_root;
    const std::string own_user = machine.host.is_native() ? plan.natives.user.name : "root";
    const std::string user = request.user.value_or(own_user);
    if (user != own_user && own_user != "root") {
        refuse("{} is a native host of a lab that root has not started, so its only user is {}",
               machine.name(), own_user);
    }
    Arguments words{"set", "--", std::to_string(id),
                    has_real_root || plan.hardware.is_shared(folder) ? folder : "",
                    user != own_user ? user : ""};
    const Arguments setter =
        has_real_root && user == own_user ? inherit_variables(request, words) : Arguments{};
    append(words, request.env.value_or(api::Texts{}));
    words.emplace_back("--");
    append(words, setter);
    append(words, request.command);
    std::string script = weft::format("{}; . {}/exec", shell_words(words), host::scripts_folder);
    if (script.size() > longest) {
        refuse(
            "the command{} takes {} bytes once quoted, and the limit is {}; pass long input by a "
            "stream or a --share",
            has_real_root ? ", with your variables," : "", script.size(), longest);
    }
    return script;
}

Child send_signal(Machine& machine, unsigned id, int number) {
    return machine.run(weft::format("{}/signal {} {}", host::scripts_folder, id, number));
}

Task<> kill_in_time(EventLoop& loop, Machine& machine, unsigned id) {
    const Child killer = send_signal(machine, id, SIGKILL);
    co_await loop.until([&] { return !killer.is_running(); });
}

} // namespace

using namespace std::chrono_literals;

Execution::Execution(Supervisor& lab, Machine& where, unsigned id, const api::Exec& request,
                     std::vector<posix::Fd> streams)
    : machine(where), lab_(lab), id_(id), has_terminal_(request.terminal),
      is_attached_(!streams.empty()) {
    state_->session = machine.start_session(script_for(lab.plan, machine, request, id),
                                            has_terminal_ ? Medium::terminal : Medium::pipes);
    if (streams.size() > 3) {
        terminal_ = std::move(streams[3]);
        copy_terminal_size();
    }
    is_attached_ ? state_->session->attach(streams) : state_->session->end_input();
    machine.has_run_commands = true;
    entry_ = lab.executions.emplace(id, this);
}

/// A session with a terminal is only hung up, so programs started with "nohup" survive.
// NOLINTNEXTLINE(bugprone-exception-escape): Asio throws only if there is no executor
Execution::~Execution() {
    lab_.executions.erase(entry_);
    if (!state_->session->status && !has_terminal_) {
        lab_.loop.start(kill_in_time(lab_.loop, machine, id_));
    }
    state_->session->signal(SIGHUP);
    lab_.loop.notify();
}

void Execution::copy_terminal_size() {
    winsize size{};
    if (ioctl(terminal_.get(), TIOCGWINSZ, &size) == 0) {
        state_->session->resize_terminal(size.ws_row, size.ws_col);
    }
}

void Execution::signal(int number) {
    if (has_terminal_ && number == SIGWINCH) {
        copy_terminal_size();
    } else if (has_terminal_) {
        state_->status = 128 + number;
        lab_.loop.notify();
    } else if (!has_ended() && !state_->is_killed) {
        state_->is_killed = number == SIGKILL;
        lab_.loop.start(deliver(lab_.loop, machine, state_, id_, number));
    }
}

/// Signals the command, then polls it. Stops waiting if the guest does not answer in 5 s, or if the
/// session outlives the command by 5 s because nothing reads its output.
Task<> Execution::deliver(EventLoop& loop, Machine& machine, std::shared_ptr<State> state,
                          unsigned id, int number) {
    constexpr Duration grace = 5s;
    const Child session{state->session};
    bool is_alive = true;
    for (int next = number; is_alive && session.is_running(); next = 0) {
        const Child asking = send_signal(machine, id, next);
        const bool has_answered = co_await loop.until([&] { return !asking.is_running(); }, grace);
        is_alive = asking.status() == 0 && number != SIGKILL;
        const Duration wait = has_answered && !is_alive && number != SIGKILL ? grace : 500ms;
        co_await loop.until([&] { return !session.is_running(); }, wait);
    }
    if (session.is_running() || number == SIGKILL) {
        state->status = 128 + number;
        loop.notify();
    }
}

bool Execution::has_ended() const {
    return state_->status || (!state_->is_killed && state_->session->status);
}

Task<int> Execution::status() {
    if (!state_->status && state_->session->was_lost()) {
        co_await lab_.loop.until([this] { return machine.check(), false; }, 3s);
        throw Failure(Status::lab, "the connection to {} was lost before the command ended",
                      machine.name());
    }
    co_return state_->status.value_or(state_->session->status.value_or(Session::lost));
}

} // namespace weft::lab
