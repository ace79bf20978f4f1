// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "config/manager_config.hpp"
#include "config/own_opensm.hpp"
#include "supervisor/opensm.hpp"

namespace weft::cli {
namespace {

using namespace lab;

/// Returns whether OpenSM objects.
bool apply_config(bool must_restart, bool has_new_program, const Lab& lab, const Plan& plan,
                  const ManagerPlan& own) {
    const OpenSm manager{lab, plan, own};
    const ManagerConfig config{own};
    std::ranges::for_each(config.notes(), say);
    const OpenSm::Mark before = manager.mark();
    if ((config.stage(lab) || has_new_program) && !must_restart) {
        say("restarting OpenSM, which reads what has changed only when it starts");
        must_restart = true;
    }
    must_restart || lab.manager_state(own) != ManagerState::running ? manager.restart()
                                                                    : manager.reload();
    const Arguments complaints = manager.complaints_since(before);
    std::ranges::for_each(complaints, warn);
    return !complaints.empty();
}

bool stop_manager(const Lab& lab, const Plan& plan, const ManagerPlan& own) {
    OpenSm{lab, plan, own}.stop();
    return false;
}

/// `act` returns whether something has gone wrong.
int for_each_manager(const Invocation& invocation,
                     const std::function<bool(const Lab&, const Plan&, const ManagerPlan&)>& act) {
    const Lab lab = invocation.lab();
    lab.check();
    const Plan plan = lab.plan();
    std::vector<const ManagerPlan*> managers = plan.managers();
    if (managers.empty()) {
        managers.push_back(&plan.manager); // which says that there is none
    }
    bool went_wrong = false;
    for (const ManagerPlan* manager : managers) {
        went_wrong |= act(lab, plan, *manager);
    }
    return went_wrong ? 1 : 0;
}

int apply_all(const Invocation& invocation, bool must_restart) {
    const Lab lab = invocation.lab();
    lab.check();
    return for_each_manager(
        invocation, std::bind_front(apply_config, must_restart, stage_own_opensm(lab, lab.plan())));
}

} // namespace

void add_sm(CLI::App& app, Invocation& invocation) {
    CLI::App& group = add_group(app, invocation, "sm", "Reload, restart or stop the lab's OpenSM");
    add_lab_command(group, invocation, "reload",
                    "Apply what --sm-config's folder now holds, and wait for the sweep; exits with "
                    "1 if OpenSM objects",
                    [&invocation] { return apply_all(invocation, false); });
    add_lab_command(group, invocation, "restart", "The same, with a new OpenSM",
                    [&invocation] { return apply_all(invocation, true); });
    add_lab_command(group, invocation, "stop", "Kill it; the fabric goes on as it was left",
                    [&invocation] { return for_each_manager(invocation, stop_manager); });
}

} // namespace weft::cli
