// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "lab/manager.hpp"
#include "lab/manager_config.hpp"

namespace weft::cli {
namespace {

using namespace lab;

int apply_config(const Invocation& invocation, bool must_restart) {
    const Lab lab = invocation.lab();
    lab.check();
    const Plan plan = lab.plan();
    const Manager manager{lab, plan};
    const ManagerConfig config{plan.manager};
    std::ranges::for_each(config.notes(), say);
    const Manager::Mark before = manager.mark();
    if (config.stage(lab) && !must_restart) {
        say("restarting OpenSM, which reads what has changed only when it starts");
        must_restart = true;
    }
    must_restart || lab.manager_state() != ManagerState::running ? manager.restart()
                                                                 : manager.reload();
    const Arguments complaints = manager.complaints_since(before);
    std::ranges::for_each(complaints, warn);
    return complaints.empty() ? 0 : 1;
}

} // namespace

void add_sm(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "sm", "Reload, restart or stop the lab's OpenSM");
    add_lab_command(group, invocation, "reload",
                    "Apply what --sm-config's folder now holds, and wait for the sweep; exits with "
                    "1 if OpenSM objects",
                    [&invocation] { return apply_config(invocation, false); });
    add_lab_command(group, invocation, "restart", "The same, with a new OpenSM",
                    [&invocation] { return apply_config(invocation, true); });
    add_lab_command(group, invocation, "stop", "Kill it; the fabric goes on as it was left",
                    [&invocation] {
                        const Lab lab = invocation.lab();
                        lab.check();
                        Manager{lab, lab.plan()}.stop();
                        return 0;
                    });
}

} // namespace weft::cli
