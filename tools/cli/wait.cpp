// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/launch.hpp"
#include "supervisor/opensm.hpp"
#include "supervisor/readiness.hpp"

namespace weft::cli {

void add_wait(CLI::App& app, Invocation& invocation) {
    struct Options {
        TimeLimit limit;
        bool active = false;
    };
    const auto options = std::make_shared<Options>();
    CLI::App& command = add_lab_command(
        app, invocation, "wait",
        "Wait until a lab is ready, and OpenSM has routed round any change", [=, &invocation] {
            options->limit.start();
            const lab::Lab lab = invocation.lab();
            const lab::Plan plan = lab.plan();
            wait_until_ready(lab, plan, {options->active || plan.is_managed, true, say, warn, [&] {
                                             options->limit.check();
                                         }});
            std::ranges::for_each(fallbacks(lab, plan), warn);
            return 0;
        });
    command.add_flag("--active", options->active,
                     "Wait for Active ports even with --sm none, for a subnet manager of your own");
    options->limit.add_to(command, "How long to wait");
}

} // namespace weft::cli
