// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "supervisor/readiness.hpp"
#include "supervisor/ssh.hpp"

#include <csignal>
#include <list>
#include <netinet/in.h>
#include <poll.h>

namespace weft::cli {
namespace {

using namespace lab;

struct ForwardOptions {
    std::string node;
    uint16_t guest_port = 0;
    std::optional<uint16_t> host_port;
};

/// Prints the address that it got.
posix::Fd listen_on_loopback(uint16_t port) {
    posix::Fd listener{
        posix::check(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket")};
    const int yes = 1;
    setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
        listen(listener.get(), SOMAXCONN) != 0) {
        throw Failure(Status::lab,
                      "cannot listen on 127.0.0.1:{}: {}; choose another --host-port, or 0 for any",
                      port, std::generic_category().message(errno));
    }
    getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
    std::cout << "127.0.0.1:" << ntohs(address.sin_port) << '\n' << std::flush;
    return listener;
}

int forward(const Lab& lab, const ForwardOptions& options) {
    const Plan plan = lab.plan();
    const Guest& guest = plan.guest(options.node);
    wait_for_guest(lab, guest);
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
    const posix::Fd listener = listen_on_loopback(options.host_port.value_or(options.guest_port));
    const Arguments relay = ssh_session_command(
        lab, plan, guest, {"-W", std::format("localhost:{}", options.guest_port)});

    std::list<Process> relays;
    while (take_signal(signals) == 0) {
        lab.check(guest.name);
        relays.remove_if([](Process& process) { return process.wait_for({}).has_value(); });
        pollfd waiting{.fd = listener.get(), .events = POLLIN};
        poll(&waiting, 1, 200);
        if (const posix::Fd client{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
            relays.emplace_back(relay, Process::Options{.input = client.get(),
                                                        .output = client.get(),
                                                        .own_session = true});
        }
    }
    return 0;
}

} // namespace

void add_forward(CLI::App& app, Invocation& invocation) {
    const auto options = std::make_shared<ForwardOptions>();
    CLI::App& command =
        add_lab_command(app, invocation, "forward",
                        "Publish a guest's TCP port on the host's loopback, until interrupted",
                        [=, &invocation] { return forward(invocation.lab(), *options); });
    command.add_option("node", options->node, "The guest")->type_name("")->required();
    command.add_option("port", options->guest_port, "Its port")
        ->type_name("")
        ->required()
        ->check(CLI::Range(1, 65535).description(""));
    command
        .add_option("--host-port", options->host_port,
                    "The host's port: by default the same, and 0 for any")
        ->type_name("PORT");
}

} // namespace weft::cli
