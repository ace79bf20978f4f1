// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/guests.hpp"
#include "cli/command.hpp"
#include "config/native.hpp"

namespace weft::cli {
namespace {

int run_natively(const Invocation& invocation, const api::MirrorSysfs& request) {
    const Arguments& arguments = invocation.command("weft mad -- ibnetdiscover");
    const lab::LabFolder lab = invocation.lab();
    api::Pending mirror{lab, request};
    const uint32_t node = mirror.wait_for_start();
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1});
    Process command{native_command(lab, node, lab::host_binds(node), arguments), {}};
    while (!command.wait_for(std::chrono::milliseconds{50})) {
        mirror.poll({}); // throws if the lab fails or ends
        if (const int number = take_signal(signals)) {
            signal_command(command.id(), number);
        }
    }
    return command.wait();
}

} // namespace

void add_mad(CLI::App& app, Invocation& invocation) {
    const auto request = std::make_shared<api::MirrorSysfs>();
    CLI::App& command = add_lab_command(
        app, invocation, "mad",
        "Run a stock management tool natively on the host, as if on one of the fabric's nodes",
        [=, &invocation] { return run_natively(invocation, *request); });
    command.usage("Usage: weft mad [OPTIONS] -- COMMAND...");
    add_value(command, "--from", request->node, "NODE",
              "The switch or host (default: the subnet manager's)");
}

} // namespace weft::cli
