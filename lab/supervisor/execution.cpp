// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/execution.hpp"

#include "supervisor/ssh.hpp"
#include "supervisor/supervisor.hpp"

namespace weft::lab {
namespace {

std::string script_for(const Plan& plan, const api::Exec& request, unsigned id) {
    // The guest's shell gets the whole command as one argument, which Linux limits to 128 KiB.
    constexpr size_t longest = 130'000;
    const std::string folder = request.folder.value_or("");
    Arguments words{"set", "--", std::to_string(id), plan.hardware.is_shared(folder) ? folder : "",
                    request.user};
    append(words, request.env.value_or(api::Texts{}));
    words.emplace_back("--");
    append(words, request.command);
    std::string script = shell_words(words) + "; . /usr/lib/weft/exec";
    if (script.size() > longest) {
        refuse("the command takes {} bytes once quoted, and the limit is {}; pass long input by a "
               "stream or a --share",
               script.size(), longest);
    }
    return script;
}

Child send_signal(Machine& machine, unsigned id, int number) {
    return machine.run(std::format("/usr/lib/weft/signal {} {}", id, number));
}

Task<> kill_in_time(EventLoop& loop, Machine& machine, unsigned id) {
    const Child killer = send_signal(machine, id, SIGKILL);
    co_await loop.until([&] { return !killer.is_running(); });
}

} // namespace

using namespace std::chrono_literals;

Execution::Execution(Supervisor& lab, Machine& where, unsigned id, const api::Exec& request,
                     std::span<const posix::Fd> streams)
    : machine(where), lab_(lab), id_(id), has_terminal_(request.terminal) {
    const std::string script = script_for(lab.plan, request, id);
    const Arguments options{has_terminal_ ? "-tt" : "-T"};
    state_->session =
        streams.empty()
            ? machine.run(script, {.output = collect(0).get(), .errors = collect(1).get()}, options)
            : machine.run(script, {streams[0].get(), streams[1].get(), streams[2].get()}, options);
    machine.has_run_commands = true;
    entry_ = lab.executions.emplace(id, this);
}

/// A session with a terminal is only hung up, so programs started with "nohup" survive.
// NOLINTNEXTLINE(bugprone-exception-escape): Asio throws only if there is no executor
Execution::~Execution() {
    lab_.executions.erase(entry_);
    if (state_->session.is_running() && !has_terminal_) {
        lab_.loop.start(kill_in_time(lab_.loop, machine, id_));
    }
    state_->session = {};
    lab_.loop.notify();
}

posix::Fd Execution::collect(unsigned stream) {
    constexpr size_t much = 256 << 10;
    const std::weak_ptr<State> weak = state_;
    ++state_->open_streams;
    return lab_.loop.pipe_to(
        [weak, stream, &loop = lab_.loop](std::string_view bytes) {
            if (const std::shared_ptr<State> state = weak.lock()) {
                state->output.at(stream) += bytes;
                state->open_streams -= bytes.empty() ? 1 : 0;
                loop.notify();
            }
        },
        [weak, stream] { return !weak.expired() && weak.lock()->output.at(stream).size() > much; });
}

void Execution::signal(int number) {
    if (has_terminal_ && number == SIGWINCH) {
        state_->session.signal(number);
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
    bool is_alive = true;
    for (int next = number; is_alive && state->session.is_running(); next = 0) {
        const Child asking = send_signal(machine, id, next);
        const bool has_answered = co_await loop.until([&] { return !asking.is_running(); }, grace);
        is_alive = asking.status() == 0 && number != SIGKILL;
        const Duration wait = has_answered && !is_alive && number != SIGKILL ? grace : 500ms;
        co_await loop.until([&] { return !state->session.is_running(); }, wait);
    }
    if (state->session.is_running() || number == SIGKILL) {
        state->status = 128 + number;
        loop.notify();
    }
}

bool Execution::has_ended() const {
    return state_->status ||
           (!state_->is_killed && !state_->session.is_running() && state_->open_streams == 0);
}

Task<int> Execution::status() {
    const int status = state_->status.value_or(state_->session.status().value_or(ssh_failed));
    if (status != ssh_failed) {
        co_return status;
    }
    // 255 is either the command's own status, or means that the connection to the guest is lost.
    const Arguments ask_master{"-O", "check"};
    const Child check =
        machine.run("", {.errors = posix::open("/dev/null", O_WRONLY).get()}, ask_master);
    co_await lab_.loop.until([&] { return !check.is_running(); }, 5s);
    if (check.status().value_or(0) != 0) {
        co_await lab_.loop.until([this] { return machine.check(), false; }, 3s);
        throw Failure(Status::lab, "the connection to {} was lost before the command ended",
                      machine.name());
    }
    co_return status;
}

} // namespace weft::lab
