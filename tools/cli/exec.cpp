// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "supervisor/ssh.hpp"

#include <regex>

namespace weft::cli {
namespace {

using namespace lab;

struct ExecOptions {
    std::string node;
    GuestCommand remote;
};

int execute(ExecOptions& options, const Invocation& invocation) {
    options.remote.command = invocation.command("weft exec node1 -- ibstat");
    for (const std::string& setting : options.remote.environment) {
        if (!std::regex_search(setting, std::regex{"^[A-Za-z_][A-Za-z0-9_]{0,255}="},
                               std::regex_constants::match_continuous)) {
            throw Failure(Status::usage, "--env: \"{}\" is not NAME=VALUE", setting);
        }
    }
    const Lab lab = invocation.lab();
    const Plan plan = lab.plan();
    return run_in_guest(lab, plan, plan.guest(options.node), options.remote);
}

} // namespace

void add_exec(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<ExecOptions>();
    CLI::App& command = add_lab_command(
        app, invocation, "exec",
        "Run a command in a guest, with its arguments, streams and exit status unchanged",
        [=, &invocation] { return execute(*options, invocation); });
    command.usage("Usage: weft exec [OPTIONS] node -- COMMAND...");
    command.add_option("node", options->node, "The guest")->type_name("")->required();
    add_list(command, "--env", options->remote.environment, "NAME=VALUE",
             "Set a variable for the command");
    command
        .add_option("--user", options->remote.user,
                    "Run it as this user of the guest, such as \"user\"")
        ->type_name("NAME")
        ->capture_default_str();
}

} // namespace weft::cli
