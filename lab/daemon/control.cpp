// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "daemon/control.hpp"

#include <csignal>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/socket.h>

namespace weft::device {
namespace {

using nlohmann::json;

constexpr size_t max_request = 8 << 20; // more than a command line can hold

json execute(const ControlServer::Handler& handler, std::string_view request,
             posix::Fd attachment) try {
    return handler(json::parse(request), std::move(attachment));
} catch (const std::invalid_argument& error) {
    return {{"refusal", error.what()}};
} catch (const std::exception& error) {
    return {{"error", error.what()}};
}

/// Node descriptions are anybody's bytes, so they may not be UTF-8.
std::string as_line(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

bool is_asked_to_end() {
    sigset_t pending;
    sigpending(&pending);
    return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP},
                               [&](int number) { return sigismember(&pending, number) == 1; });
}

} // namespace

ControlServer::ControlServer(posix::Reactor& reactor, const std::filesystem::path& socket,
                             Handler handler)
    : reactor_(reactor), handler_(std::move(handler)),
      listener_(reactor, posix::listen_at(socket), [this] { accept_client(); }) {}

void ControlServer::accept_client() {
    if (posix::Fd socket{accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        std::optional<Connection>& client = clients_.emplace_back();
        client.emplace(reactor_, std::move(socket), [this, &client] { answer(client.value()); });
    }
}

void ControlServer::answer(Connection& client) {
    for (;;) {
        const std::string_view input{reinterpret_cast<const char*>(client.input().data()),
                                     client.input().size()};
        const size_t end = input.find('\n');
        if (end == std::string_view::npos) {
            if (input.size() > max_request) {
                client.close();
            }
            return;
        }
        std::vector<posix::Fd> attached = client.consume(end + 1);
        attached.resize(1);
        const std::string reply =
            as_line(execute(handler_, input.substr(0, end), std::move(attached.front())));
        client.write(as_bytes(std::span{reply}));
    }
}

void ControlServer::flush() {
    clients_.remove_if([](std::optional<Connection>& client) {
        if (client) {
            client->flush();
        }
        return !client || client->is_closed();
    });
}

void wait_for_answer(int socket, std::chrono::milliseconds expected) {
    using namespace std::chrono_literals;
    constexpr std::chrono::milliseconds step = 100ms;
    pollfd answer{.fd = socket, .events = POLLIN};
    for (std::chrono::milliseconds left = expected + 60s; poll(&answer, 1, step.count()) <= 0;
         left -= step) {
        left = is_asked_to_end() ? std::min<std::chrono::milliseconds>(left, 5s) : left;
        if (left <= 0ms) {
            throw std::runtime_error("the lab does not answer; if its processes are stopped, they "
                                     "go on when they get SIGCONT");
        }
    }
}

json ask(const std::filesystem::path& socket, const json& request, int attachment) {
    const posix::Fd connection = posix::connect_to(socket);
    const std::string line = as_line(request);
    posix::check(posix::send_with_fd(connection.get(), as_bytes(std::span{line}), attachment),
                 "asking the lab");
    std::string reply;
    while (!reply.ends_with('\n')) {
        std::array<char, 16384> buffer{};
        wait_for_answer(connection.get());
        const ssize_t size = posix::check(recv(connection.get(), buffer.data(), buffer.size(), 0),
                                          "waiting for the lab");
        if (size == 0) {
            throw std::runtime_error("the lab has stopped");
        }
        reply.append(buffer.data(), size);
    }
    json answer = json::parse(reply);
    if (answer.contains("refusal")) {
        throw std::invalid_argument(answer["refusal"].get<std::string>());
    }
    if (answer.contains("error")) {
        throw std::runtime_error(answer["error"].get<std::string>());
    }
    return answer;
}

} // namespace weft::device
