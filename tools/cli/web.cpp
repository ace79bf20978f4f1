// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/command.hpp"
#include "web/guard.hpp"
#include "web/site.hpp"

#include <poll.h>
#include <regex>

namespace weft::cli {
namespace {

std::string choose_token() {
    const char* chosen = std::getenv("WEFT_TOKEN");
    if (chosen == nullptr || *chosen == 0) {
        return web::make_token();
    }
    if (!std::regex_match(std::string{chosen}.substr(0, 300), std::regex{"[-._~\\w]{8,256}"})) {
        throw lab::Failure(lab::Status::usage,
                           R"(WEFT_TOKEN must be 8 to 256 letters, digits, "-", ".", "_" or "~")");
    }
    return chosen;
}

std::unique_ptr<web::Server> listen_for_web(uint16_t port) try {
    return std::make_unique<web::Server>(port);
} catch (const std::system_error& error) {
    throw lab::Failure(lab::Status::lab,
                       "cannot listen on 127.0.0.1:{}: {}; choose another --port, or 0 for any",
                       port, error.code().message());
}

/// Until a signal comes or the lab ends. Throws if it has failed.
void keep_looking(web::Site& site, const posix::Fd& signals) {
    std::string last_trouble;
    for (pollfd signalled{.fd = signals.get(), .events = POLLIN}; poll(&signalled, 1, 200) <= 0;) {
        try {
            site.observer.look();
        } catch (const std::exception& error) {
            if (site.lab.failure({}) || !site.lab.is_running()) {
                say("the lab has ended");
                break;
            }
            if (std::exchange(last_trouble, error.what()) != error.what()) {
                warn(last_trouble);
            }
        }
    }
    site.is_closing = true;
    if (site.lab.failure({})) {
        site.lab.check();
    }
}

int serve_web(const Invocation& invocation, uint16_t port) {
    // Before any thread starts, so that none of them takes a signal.
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP});
    web::Site site{invocation.lab(), choose_token()};
    const std::unique_ptr<web::Server> server = listen_for_web(port);
    server->start([&site](const web::Request& request) { site.screen(request); },
                  [&site](const web::Request& request) { return site.answer(request); });
    const std::string url = std::format("http://127.0.0.1:{}", server->port());
    std::cout << (invocation.json ? nlohmann::json{{"url", url}, {"token", site.token}}.dump()
                                  : std::format("{}/#token={}", url, site.token))
              << '\n'
              << std::flush;
    keep_looking(site, signals);
    return 0;
}

} // namespace

void add_web(CLI::App& app, Invocation& invocation) {
    const auto port = std::make_shared<uint16_t>(8471);
    CLI::App& command =
        add_lab_command(app, invocation, "web",
                        "Serve the dashboard, the API and /metrics on loopback, until interrupted",
                        [=, &invocation] { return serve_web(invocation, *port); });
    command.add_option("--port", *port, "0 for any")->type_name("PORT")->capture_default_str();
    add_json_flag(command, invocation);
}

} // namespace weft::cli
