// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "web/site.hpp"

#include "api/client.hpp"
#include "web/guard.hpp"
#include "web/peer_user.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>

namespace weft::web {
namespace {

void send_file(const Site& site, http::Exchange& exchange) {
    const std::map<std::string, std::pair<const char*, std::string>> files{
        {"/", {"index.html", "text/html"}},
        {"/main.js", {"main.js", "text/javascript"}},
        {"/style.css", {"style.css", "text/css"}}};
    const http::Request& request = exchange.request;
    const auto found = files.find(request.path);
    if (found == files.end()) {
        throw http::Refusal(404, "there is nothing at " + quote(request.path));
    }
    if (request.method != "GET" && request.method != "HEAD") {
        throw http::Refusal(405, request.path + " takes GET");
    }
    const auto& [name, type] = found->second;
    const std::string text = read_file(site.dashboard / name);
    if (text.empty()) {
        throw http::Refusal(500, (site.dashboard / name).string() + " is missing");
    }
    exchange.respond(type + "; charset=utf-8", text);
}

/// Proxies a request. The lab's response is relayed unchanged, no faster than the client reads it.
Task<> pass_to_lab(const Site& site, http::Exchange& exchange, bool is_from_owner) {
    http::Request& request = exchange.request;
    request.parameters.query.erase("access_token");
    std::string headers =
        weft::format("{}: {}\r\n", http::web_client_header, is_from_owner ? "owner" : "other");
    for (const char* name : {"accept", "last-event-id"}) {
        if (const api::Text value = request.header(name)) {
            headers += weft::format("{}: {}\r\n", name, *value);
        }
    }
    const std::string path =
        request.path == "/metrics" ? weft::format("{}metrics", api::root) : request.path;
    std::string bytes = api::http_request(request.method, path, request.parameters, headers);
    Stream lab =
        make_stream(exchange.socket.get_executor(), posix::connect_to(site.lab.api_socket()));
    co_await async_write(lab, asio::buffer(bytes));

    bytes.resize(64 << 10);
    while (const size_t size =
               get<1>(co_await lab.async_read_some(asio::buffer(bytes), asio::as_tuple))) {
        exchange.send(std::string_view{bytes}.substr(0, size));
        co_await exchange.drain();
    }
}

Task<> answer(const Site& site, http::Exchange& exchange) {
    const bool is_from_owner = peer_user(exchange.socket.native_handle()) == geteuid();
    // The dashboard's files need no token. The page then sends the token that is in its URL.
    const bool is_for_lab =
        exchange.request.path.starts_with(api::root) || exchange.request.path == "/metrics";
    admit(exchange.request, site.token, is_from_owner || !is_for_lab);
    if (is_for_lab) {
        co_await pass_to_lab(site, exchange, is_from_owner);
    } else {
        send_file(site, exchange);
    }
}

} // namespace

void Site::serve(posix::Fd listener, const std::function<bool()>& goes_on) const {
    constexpr http::Limits limits{.header = 16 << 10,
                                  .body = 64 << 10,
                                  .connections = 500,
                                  .stall = std::chrono::seconds{30}};
    asio::io_context context{1};
    co_spawn(context,
             http::serve(std::move(listener), limits, std::bind_front(answer, std::cref(*this))),
             asio::detached);
    while (goes_on()) {
        context.run_for(std::chrono::milliseconds{100});
    }
}

} // namespace weft::web
