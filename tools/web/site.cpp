// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "web/site.hpp"

#include "base/text.hpp"
#include "topology/parse.hpp"
#include "web/guard.hpp"
#include "web/metrics.hpp"

namespace weft::web {
namespace {

Route file_route(const std::string& path, const char* name, const std::string& type) {
    return {"GET", path, {}, [=](const Site&, const Parameters&, const Request&) {
                const lab::Path file = lab::installation() / "share/weft/dashboard" / name;
                Response response{.type = type + "; charset=utf-8", .body = lab::read_file(file)};
                if (response.body.empty()) {
                    throw Refusal(500, file.string() + " is missing");
                }
                return response;
            }};
}

std::vector<Route> all_routes() {
    std::vector<Route> routes{
        file_route("/", "index.html", "text/html"),
        file_route("/main.js", "main.js", "text/javascript"),
        file_route("/style.css", "style.css", "text/css"),
        {"GET", "/metrics", {}, [](const Site& site, const Parameters&, const Request&) {
             return Response{.type = "text/plain; version=0.0.4; charset=utf-8",
                             .body = write_metrics(read_fabric(site.lab))};
         }}};
    for (const std::vector<Route>& part : {query_routes(), command_routes()}) {
        for (const Route& route : part) {
            routes.emplace_back(route).path.insert(0, api_root);
        }
    }
    return routes;
}

const Route& find_route(const Request& request) {
    static const std::vector<Route> routes = all_routes();
    std::string methods;
    for (const Route& route : routes) {
        if (route.path == request.path) {
            if (route.method == (request.method == "HEAD" ? "GET" : request.method)) {
                return route;
            }
            methods += std::format("{}{}", methods.empty() ? "" : ", ", route.method);
        }
    }
    throw methods.empty() ? Refusal(404, "there is nothing at " + fabric::quote(request.path))
                          : Refusal(405, std::format("{} takes {}", request.path, methods));
}

} // namespace

void Site::screen(const Request& request) const {
    // The page's own files, which then send the token from its address.
    admit(request, token, !request.path.starts_with(api_root) && request.path != "/metrics");
    find_route(request);
}

Response Site::answer(const Request& request) const try {
    const Route& route = find_route(request);
    return route.answer(*this, {request, route.parameters}, request);
} catch (const Refusal&) {
    throw;
} catch (const std::invalid_argument& mistake) {
    throw Refusal(400, mistake.what());
} catch (const lab::Failure& failure) {
    throw Refusal(failure.status() == lab::Status::usage ? 400 : 503, failure.what());
} catch (const std::exception& error) {
    throw Refusal(503, error.what());
}

} // namespace weft::web
