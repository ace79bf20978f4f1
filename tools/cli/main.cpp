// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The weft command.
#include "cli/command.hpp"

#include <fcntl.h>

namespace {

using namespace weft;

/// A closed standard stream would otherwise be taken by the first file that we open.
void occupy_standard_streams() {
    for (int fd = 0; fd <= 2; ++fd) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/dev/null", O_RDWR);
        }
    }
}

/// CLI11's own messages do not say where help is, and name a missing subcommand before a wrong one.
[[noreturn]] void explain(const CLI::App& app, const CLI::ParseError& error) {
    std::string chosen;
    for (const CLI::App* at = &app; !at->get_subcommands().empty();) {
        at = at->get_subcommands().front();
        chosen += at->get_name() + ' ';
    }
    const std::vector<std::string> unknown = app.remaining(true);
    std::string cause = error.what();
    if (!unknown.empty()) {
        cause = weft::format("{} \"{}\"",
                             unknown.front().starts_with('-') ? "unknown option" : "unexpected",
                             unknown.front());
    }
    if (!unknown.empty() && (chosen == "exec " || chosen == "mad " || chosen == "gdb ")) {
        cause += R"(; the command goes after "--")";
    }
    refuse("{}; see \"weft {}--help\"", cause, chosen);
}

int run(std::span<char*> arguments) {
    cli::Invocation invocation;
    const auto separator = std::ranges::find(arguments, std::string_view{"--"});
    if (separator != arguments.end()) {
        invocation.trailing.assign(separator + 1, arguments.end());
    }
    if (const char* name = std::getenv("WEFT_LAB"); name != nullptr && *name != 0) {
        invocation.lab_name = name;
    }

    CLI::App app{"An InfiniBand cluster in software.", "weft"};
    app.require_subcommand(1);
    app.set_version_flag("--version", "weft " WEFT_VERSION);
    cli::add_lab_option(app, invocation);
    for (const auto add :
         {cli::add_up,      cli::add_run,      cli::add_serve,      cli::add_exec,
          cli::add_shell,   cli::add_cp,       cli::add_gdb,        cli::add_console,
          cli::add_forward, cli::add_logs,     cli::add_wait,       cli::add_reset,
          cli::add_save,    cli::add_status,   cli::add_topology,   cli::add_mad,
          cli::add_sm,      cli::add_routes,   cli::add_link,       cli::add_node,
          cli::add_traffic, cli::add_fault,    cli::add_capture,    cli::add_web,
          cli::add_top,     cli::add_diagnose, cli::add_reductions, cli::add_sim,
          cli::add_sweep,   cli::add_plot,     cli::add_list_labs,  cli::add_down,
          cli::add_doctor,  cli::add_image,    cli::add_part,       cli::add_complete}) {
        add(app, invocation);
    }
    try {
        app.parse(static_cast<int>(separator - arguments.begin()), arguments.data());
    } catch (const CLI::Success& help) {
        return app.exit(help);
    } catch (const CLI::ParseError& error) {
        explain(app, error);
    }
    return invocation.status;
}

} // namespace

int main(int argc, char** argv) try {
    occupy_standard_streams();
    return run({argv, static_cast<size_t>(argc)});
} catch (const cli::Interrupted& interrupted) {
    return 128 + interrupted.signal;
} catch (const std::exception& error) {
    cli::say(error.what());
    return static_cast<int>(failure_of(error).status());
}
