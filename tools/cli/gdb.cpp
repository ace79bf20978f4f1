// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The host's gdb, talking to a gdbserver in a guest through the streams of "weft exec".
#include "api/guests.hpp"
#include "cli/command.hpp"
#include "machine/image.hpp"

namespace weft::cli {
namespace {

struct GdbOptions {
    std::string node;
    std::optional<unsigned> pid;
    Arguments commands;
    bool batch = false;
};

int debug(const Invocation& invocation, const GdbOptions& options) {
    if (options.pid.has_value() == !invocation.trailing.empty()) {
        refuse(R"(give --pid or a command, as in: weft gdb node1 -- ./server)");
    }
    // Check the guest first, since gdb would only report a closed connection.
    ask(invocation.lab(), api::Exec{.node = Arguments{options.node}, .command = {"true"}});

    Arguments server{qemu::installation() / "bin/weft", "exec", "--lab", invocation.lab_name};
    append(server, {options.node, "--", "gdbserver"});
    append(server,
           options.pid ? Arguments{"--attach", "-", std::to_string(*options.pid)} : Arguments{"-"});
    append(server, invocation.trailing);
    // gdb's usual 2 s is too short for an emulated guest on a busy host.
    Arguments gdb{"gdb", "-q", "-l", "300", "-ex", "target remote | " + shell_words(server)};
    for (const std::string& command : options.commands) {
        append(gdb, {"-ex", command});
    }
    if (options.batch) {
        gdb.emplace_back("-batch");
    }
    const posix::Fd keys = posix::catch_signals({SIGINT, SIGQUIT}); // leave these to gdb
    return Process{gdb, {.environment = {"SHELL=/bin/sh"}}}.wait();
}

} // namespace

void add_gdb(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<GdbOptions>();
    CLI::App& command =
        add_lab_command(app, invocation, "gdb", "Debug a guest's program with the host's gdb",
                        [=, &invocation] { return debug(invocation, *options); });
    command.usage("Usage: weft gdb [OPTIONS] node [-- COMMAND...]");
    add_operand(command, "node", options->node, "The guest")->required();
    add_value(command, "--pid", options->pid, "PID",
              "Attach to this process of the guest's, in place of starting one");
    add_list(command, "--ex", options->commands, "COMMAND",
             "A command for gdb, once it is connected");
    command.add_flag("--batch", options->batch, "Have gdb exit after those commands");
}

} // namespace weft::cli
