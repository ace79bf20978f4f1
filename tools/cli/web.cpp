// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/telemetry.hpp"
#include "cli/command.hpp"
#include "machine/image.hpp"
#include "web/site.hpp"

#include <random>

namespace weft::cli {
namespace {

std::string choose_token() {
    const char* chosen = std::getenv("WEFT_TOKEN");
    if (chosen == nullptr || *chosen == 0) {
        std::random_device random{"getentropy"};
        return weft::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
    }
    const std::string_view token = chosen;
    if (token.size() < 8 || token.size() > 256 ||
        !std::ranges::all_of(token, [](unsigned char each) {
            return std::isalnum(each) != 0 || std::strchr("-._~", each) != nullptr;
        })) {
        refuse(R"(WEFT_TOKEN must be 8 to 256 letters, digits, "-", ".", "_" or "~")");
    }
    return chosen;
}

int serve_web(const Invocation& invocation, uint16_t port) {
    const posix::Fd signals = posix::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGPIPE});
    const web::Site site{invocation.lab(), choose_token(),
                         qemu::installation() / "share/weft/dashboard"};
    // This subscription makes the lab record the ports' history, and tells us when the lab ends.
    api::Pending events{site.lab, api::GetEvents{}};
    posix::Fd listener = posix::listen_on_loopback(port, "--port");
    const std::string url = weft::format("http://127.0.0.1:{}", port);
    std::cout << (invocation.json ? Json{{"url", url}, {"token", site.token}}.dump()
                                  : weft::format("{}/#token={}", url, site.token))
              << '\n'
              << std::flush;

    site.serve(std::move(listener), [&] {
        if (const int number = take_signal(signals); number != 0 && number != SIGPIPE) {
            return false;
        }
        return !events.poll({}) || (say("the lab has ended"), false);
    });
    return 0;
}

} // namespace

void add_web(CLI::App& app, Invocation& invocation) {
    const auto port = std::make_shared<uint16_t>(8471);
    CLI::App& command =
        add_lab_command(app, invocation, "web",
                        "Serve the dashboard, the API and /metrics on loopback, until interrupted",
                        [=, &invocation] { return serve_web(invocation, *port); });
    add_value(command, "--port", *port, "PORT", "0 for any")->capture_default_str();
    add_json_flag(command, invocation);
}

} // namespace weft::cli
