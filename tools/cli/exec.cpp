// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// weft exec, shell and console.
#include "api/guests.hpp"
#include "cli/command.hpp"

#include <fcntl.h>
#include <list>
#include <poll.h>
#include <ranges>

namespace weft::cli {
namespace {

/// Each line of several guests' output starts with its guest's name.
void print_output(const posix::Fd& signals, std::string_view event, const Json& data) {
    if (event != api::Output::event) {
        return;
    }
    const std::string line = text_of(data["node"]) + ": " + text_of(data["line"]) + '\n';
    pollfd room{.fd = data["is_stderr"] == true ? STDERR_FILENO : STDOUT_FILENO, .events = POLLOUT};
    for (size_t done = 0; done < line.size();) {
        while (poll(&room, 1, 200) == 0) { // a signal must end us even if our reader has stalled
            check_signals(signals);
        }
        done += posix::check(
            write(room.fd, &line[done], std::min<size_t>(line.size() - done, PIPE_BUF)),
            "writing the output");
    }
}

/// The lab enforces the time limit. This ends us 15 s later if the lab or our reader has stalled.
void set_last_resort(const std::string& limit) {
    (void)std::signal(SIGALRM, [](int) { _exit(static_cast<int>(Status::timeout)); });
    alarm(ceil<std::chrono::seconds>(parse_time(limit, "--timeout")).count() + 15);
}

/// Puts a pipe and a "cat" between each stream and the lab. The lab makes its ends non-blocking,
/// which would also affect whoever shares our streams, and it may hold them after a time limit has
/// ended us.
class Relays {
  public:
    explicit Relays(std::vector<int>& streams) {
        for (int& stream : streams) {
            auto [reader, writer] = posix::pipe();
            const bool is_input = cats_.empty();
            cats_.emplace_back(Arguments{"env", "--default-signal=PIPE", "cat"},
                               Process::Options{.input = is_input ? stream : reader.get(),
                                                .output = is_input ? writer.get() : stream,
                                                .own_session = true});
            stream = labs_ends_.emplace_back(std::move(is_input ? reader : writer)).get();
        }
    }

    /// After an exception, waits for the last output for one second at most.
    ~Relays() {
        labs_ends_.clear();
        for (Process& cat : cats_ | std::views::drop(1)) {
            cat.wait_for(std::chrono::milliseconds{500});
        }
    }

    /// Waits until our reader has all the output, or a signal comes. Throws if some was lost.
    void finish(const posix::Fd& signals) {
        labs_ends_.clear();
        for (Process& cat : cats_ | std::views::drop(1)) {
            while (!cat.wait_for(std::chrono::milliseconds{100})) {
                if (const int number = take_signal(signals); number != 0 && number != SIGWINCH) {
                    throw Interrupted{number};
                }
            }
            if (cat.wait() == 1) {
                throw Failure(Status::lab, "some of the command's output could not be written");
            }
        }
    }

  private:
    std::list<Process> cats_;
    std::vector<posix::Fd> labs_ends_;
};

/// The first signal goes to the command, and a second kills it.
int await_command(const lab::LabFolder& lab, api::Pending& command, const posix::Fd& signals,
                  bool& was_signalled) {
    using Clock = std::chrono::steady_clock;
    const unsigned id = command.wait_for_start([&] { check_signals(signals); });
    std::optional<Clock::time_point> first_signal;
    std::optional<int> insisted;
    std::vector<api::Pending> sent;
    const Json result = api::parse(command.wait([&] {
        const auto number = static_cast<uint8_t>(take_signal(signals));
        // timeout(1) sends its one signal twice, to us and to our process group.
        if (number == 0 ||
            (first_signal && Clock::now() - *first_signal < std::chrono::milliseconds{100})) {
            return;
        }
        if (insisted) { // the lab does not answer
            throw Interrupted{number};
        }
        if (number != SIGWINCH && std::exchange(first_signal, Clock::now())) {
            insisted = 128 + number;
        }
        sent.emplace_back(lab, api::SignalCommand{id, insisted ? uint8_t{SIGKILL} : number});
    }));
    for (const Json& each : result["results"]) {
        if (each["status"] != 0) {
            say(weft::format("{}: exit status {}", text_of(each["node"]), text_of(each["status"])));
        }
    }
    was_signalled = first_signal.has_value();
    return insisted.value_or(result["status"]);
}

int run_in_guests(const lab::LabFolder& lab, api::Exec request) {
    std::error_code no_folder;
    request.folder = std::filesystem::current_path(no_folder);
    request.inherited.emplace();
    for (char** variable = environ; *variable != nullptr; ++variable) {
        request.inherited->emplace_back(*variable);
    }
    if (request.timeout) {
        set_last_resort(*request.timeout);
    }

    // A job in the background must not take what is typed for the shell.
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    const posix::Fd nothing = posix::open("/dev/null", O_RDONLY);
    std::vector<int> streams{foreground > 0 && foreground != getpgrp() ? nothing.get()
                                                                       : STDIN_FILENO,
                             STDOUT_FILENO, STDERR_FILENO};
    if (request.node.value_or(Arguments{}).size() != 1) {
        streams.clear();
    }
    Relays relays{streams};
    if (request.terminal) { // for its size
        streams.push_back(STDIN_FILENO);
    }
    const posix::Fd signals = posix::catch_signals(
        {SIGINT, SIGTERM, SIGHUP, SIGQUIT, request.terminal ? SIGWINCH : SIGINT});
    api::Pending command{lab, request, streams};
    command.on_event = std::bind_front(print_output, std::cref(signals));
    bool was_signalled = false;
    const int status = await_command(lab, command, signals, was_signalled);
    if (!was_signalled) {
        relays.finish(signals);
    }
    return status;
}

/// Splits at commas, except in a word with a space, which is taken as a node's description.
Arguments split_names(const Arguments& words) {
    Arguments names;
    for (const std::string& word : words) {
        append(names, word.empty() || word.find(' ') != std::string::npos ? Arguments{word}
                                                                          : split(word, ","));
    }
    return names;
}

} // namespace

void add_exec(CLI::App& app, Invocation& invocation) {
    const auto request = std::make_shared<api::Exec>();
    CLI::App& command =
        add_lab_command(app, invocation, "exec",
                        "Run a command in a guest, with its arguments, streams and exit status "
                        "unchanged, or in several",
                        [=, &invocation] {
                            request->command = invocation.command("weft exec node1 -- ibstat");
                            request->node =
                                unless_empty(split_names(request->node.value_or(Arguments{})));
                            api::check_exec(*request);
                            return run_in_guests(invocation.lab(), *request);
                        });
    command.usage("Usage: weft exec [OPTIONS] node... -- COMMAND...");
    add_operand(command, "node", request->node,
                "The guests. Each finds its place among them in $WEFT_RANK, of $WEFT_SIZE");
    command.add_flag("--all", request->all, "Every guest that is running");
    add_list(command, "--env", request->env, "NAME=VALUE", "Set a variable for the command");
    add_value(
        command, "--user", request->user, "NAME",
        "Run it as this user, such as \"user\" (default: root; on a native host, the lab's owner)");
    add_value(command, "--timeout", request->timeout, "T",
              "Kill the command, and all that it has started, after this long, and exit with 124");
}

void add_shell(CLI::App& app, Invocation& invocation) {
    const auto node = std::make_shared<std::string>();
    CLI::App& command =
        add_lab_command(app, invocation, "shell", "Open a shell in a guest", [=, &invocation] {
            const SavedTerminal saved;
            const bool terminal = isatty(STDIN_FILENO) != 0;
            termios raw = saved.modes; // the guest's terminal does the editing and the echo
            cfmakeraw(&raw);
            tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
            const char* kind = std::getenv("TERM");
            return run_in_guests(
                invocation.lab(),
                {.node = Arguments{*node},
                 .command = {"bash", terminal ? "-li" : "-l"},
                 .env = Arguments{weft::format("TERM={}", kind != nullptr ? kind : "dumb")},
                 .terminal = terminal});
        });
    add_operand(command, "node", *node, "The guest")->required();
}

void add_console(CLI::App& app, Invocation& invocation) {
    const auto request = std::make_shared<api::AttachConsole>();
    CLI::App& command = add_lab_command(
        app, invocation, "console", "Attach to a guest's serial console",
        [=, &invocation]() -> int {
            const SavedTerminal saved;
            if (isatty(STDIN_FILENO) != 0) {
                say(weft::format(
                    "this is {}'s serial console; press Enter for a shell, and Ctrl-] to leave",
                    printable(request->node)));
            }
            const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
            return api::parse(
                send(invocation.lab(), *request, {STDIN_FILENO, STDOUT_FILENO}).wait([&] {
                    check_signals(signals);
                }))["status"];
        });
    add_operand(command, "node", request->node, "The guest")->required();
}

} // namespace weft::cli
