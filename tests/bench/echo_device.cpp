// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A device that only echoes: the least that any doorbell can cost. It is weft's PCI function under
// another ID, so no driver takes it. programs/echo.c is the guest's side.
//
// usage: echo-device SOCKET
#include "daemon/scheduling.hpp"
#include "device/session.hpp"
#include "network/fabric.hpp"
#include "topology/generators.hpp"

#include <iostream>
#include <list>
#include <sys/socket.h>

namespace {

using namespace weft;

/// The start of the doorbell BAR, with each field on a cache line of its own.
struct Page {
    alignas(64) uint32_t ping;
    alignas(64) uint32_t pong;
    alignas(64) uint32_t wants_polling;
};

struct Client {
    Client(posix::Reactor& reactor, posix::Fd socket, hca::Adapter& adapter)
        : session(reactor, std::move(socket), adapter),
          mapping(session.function().doorbell_file(), sizeof(Page), true) {}

    void echo() const {
        Page& page = *reinterpret_cast<Page*>(mapping.bytes().data());
        uint32_t answered = page.pong;
        do {
            if (const uint32_t ping = hca::load_acquire(page.ping); ping != answered) {
                hca::store_release(page.pong, answered = ping);
            }
        } while (hca::load_acquire(page.wants_polling) != 0 && !session.connection().has_output());
    }

    mutable device::Session session;
    posix::Mapping mapping;
};

} // namespace

int main(int argc, char** argv) try {
    constexpr size_t most_guests = 2;
    fabric::Fabric unused{fabric::generate("back-to-back")};
    posix::Reactor reactor;
    std::list<Client> clients;
    const posix::Reactor::Watch listener{
        reactor, posix::listen_at(argc == 2 ? argv[1] : ""), [&] {
            if (posix::Fd socket{accept(listener.fd(), nullptr, nullptr)};
                clients.size() < most_guests) {
                clients.emplace_back(reactor, std::move(socket), unused.adapter(clients.size()));
            }
        }};
    daemon::ask_for_prompt_wakeups();
    while (std::ranges::none_of(
        clients, [](Client& client) { return client.session.connection().is_closed(); })) {
        reactor.wait(std::nullopt);
        reactor.dispatch();
        for (Client& client : clients) {
            client.echo(); // before the reply, as the fabric does its work
            client.session.connection().flush();
        }
        std::ranges::for_each(clients, &Client::echo);
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << "echo-device: " << error.what() << '\n';
    return 1;
}
