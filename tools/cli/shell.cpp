// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "supervisor/ssh.hpp"

#include <unistd.h>

namespace weft::cli {

void add_shell(CLI::App& app, Invocation& invocation) {
    const auto node = std::make_shared<std::string>();
    add_lab_command(app, invocation, "shell", "Open a shell in a guest",
                    [=, &invocation] {
                        const lab::Lab lab = invocation.lab();
                        const lab::Plan plan = lab.plan();
                        const bool terminal = isatty(STDIN_FILENO) != 0;
                        return run_in_guest(
                            lab, plan, plan.guest(*node),
                            {.command = {"bash", terminal ? "-li" : "-l"}, .terminal = terminal});
                    })
        .add_option("node", *node, "The guest")
        ->type_name("")
        ->required();
}

} // namespace weft::cli
