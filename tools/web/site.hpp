// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// All that "weft web" serves: the dashboard, the metrics and the API.
#pragma once

#include "web/observer.hpp"
#include "web/parameters.hpp"

#include <atomic>

namespace weft::web {

struct Site {
    // Neither throws anything but a Refusal.
    void screen(const Request& request) const;
    [[nodiscard]] Response answer(const Request& request) const;

    lab::Lab lab;
    std::string token;
    Observer observer{lab};
    std::atomic<bool> is_closing = false; ///< a handler that waits gives up then
    mutable std::atomic<unsigned> diagnoses = 0;
};

struct Route {
    std::string_view method;
    std::string path;
    std::vector<std::string_view> parameters;
    std::function<Response(const Site&, const Parameters&, const Request&)> answer;
};

constexpr const char* api_root = "/api/v1/";

/// Those that the server answers from the fabric.
std::vector<Route> query_routes();
/// Those that a weft command answers.
std::vector<Route> command_routes();

} // namespace weft::web
