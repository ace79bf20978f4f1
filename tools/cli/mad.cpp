// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "config/native.hpp"

namespace weft::cli {
namespace {

using namespace lab;

/// A fabric that is stopped may go on, and then so does the command.
void refresh(SysfsCopy& node) try {
    node.refresh();
} catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch)
}

int run_natively(const Invocation& invocation, const std::string& from) {
    const Arguments& arguments = invocation.command("weft mad -- ibnetdiscover");
    const Lab lab = invocation.lab();
    const Plan plan = lab.plan();
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1});
    SysfsCopy node{lab, from.empty() ? plan.manager.node_name : from};
    Process command{native_command(lab, plan, node, host_binds(node), arguments), {}};
    for (bool is_ending = false;;) {
        if (const std::optional<int> status = command.wait_for(std::chrono::milliseconds{50})) {
            return *status;
        }
        lab.check();
        if (const int number = take_signal(signals)) {
            signal_command(command, number);
            is_ending = number == SIGTERM || number == SIGINT;
        } else if (!is_ending) {
            refresh(node);
        }
    }
}

} // namespace

void add_mad(CLI::App& app, Invocation& invocation) {
    const auto from = std::make_shared<std::string>();
    CLI::App& command = add_lab_command(
        app, invocation, "mad",
        "Run a stock management tool natively on the host, as if on one of the fabric's nodes",
        [=, &invocation] { return run_natively(invocation, *from); });
    command.usage("Usage: weft mad [OPTIONS] -- COMMAND...");
    command.add_option("--from", *from, "The switch or host (default: the subnet manager's)")
        ->type_name("NODE");
}

} // namespace weft::cli
