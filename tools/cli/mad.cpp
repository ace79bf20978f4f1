// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/guests.hpp"
#include "cli/command.hpp"
#include "config/native.hpp"

namespace weft::cli {
namespace {

/// tshark is large, so it has a layer of its own, which is made when a command first mentions it.
/// A script may run it too, so once that layer exists every command runs there.
qemu::Layer layer_for(const lab::LabFolder& lab, const Arguments& command) {
    const bool wants_tshark = std::ranges::any_of(
        command, [](const std::string& word) { return word.find("tshark") != std::string::npos; });
    qemu::Layer tshark = qemu::Layer::locate("tshark");
    if (tshark.exists()) {
        return tshark;
    }
    return wants_tshark ? qemu::Layer::obtain("tshark") : qemu::Layer{lab.layer()};
}

int run_natively(const Invocation& invocation, const api::MirrorSysfs& request) {
    const Arguments& arguments = invocation.command("weft mad -- ibnetdiscover");
    const lab::LabFolder lab = invocation.lab();
    api::Pending mirror{lab, request};
    const uint32_t node = mirror.wait_for_start();
    const qemu::Layer layer = layer_for(lab, arguments);
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1});
    Process command{native_command(lab, node, layer, lab::host_binds(lab, node), arguments), {}};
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
