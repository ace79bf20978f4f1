// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/guests.hpp"
#include "cli/command.hpp"

namespace weft::cli {
namespace {

int forward(const lab::LabFolder& lab, const api::Forward& request, uint16_t host_port) try {
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
    const auto each_look = [&] { check_signals(signals); };
    api::Pending forwarding =
        send(lab, request, {posix::listen_on_loopback(host_port, "--host-port").get()});
    forwarding.wait_for_start(each_look);
    std::cout << "127.0.0.1:" << host_port << '\n' << std::flush;
    forwarding.wait(each_look);
    return 0;
} catch (const Interrupted&) {
    return 0;
}

} // namespace

void add_forward(CLI::App& app, Invocation& invocation) {
    const auto request = std::make_shared<api::Forward>();
    const auto host_port = std::make_shared<std::optional<uint16_t>>();
    CLI::App& command = add_lab_command(
        app, invocation, "forward",
        "Publish a guest's TCP port on the host's loopback, until interrupted", [=, &invocation] {
            return forward(invocation.lab(), *request, host_port->value_or(request->port));
        });
    add_operand(command, "node", request->node, "The guest")->required();
    add_operand(command, "port", request->port, "Its port")
        ->required()
        ->check(CLI::Range(1, 65535).description(""));
    add_value(command, "--host-port", *host_port, "PORT",
              "The host's port: by default the same, and 0 for any");
}

} // namespace weft::cli
