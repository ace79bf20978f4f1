// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "http/http.hpp"

#include "web/peer_user.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <boost/url/parse.hpp>
#include <format>
#include <tuple>

namespace weft::web {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using asio::awaitable;
using asio::use_awaitable;
using Stream = boost::beast::tcp_stream;

constexpr unsigned handlers_at_once = 16;
constexpr unsigned most_connections = 512; ///< which leaves descriptors for talking to the lab
constexpr auto timeout = 30s;              ///< with a client that does not send, or does not read

Request convert(http::request<http::string_body> message) {
    const auto target = boost::urls::parse_origin_form(message.target());
    if (!target) {
        throw Refusal(400, "the request's target is not a path and a query");
    }
    Request request{message.method_string(), target->path()};
    boost::urls::encoding_opts form;
    form.space_as_plus = true;
    for (const auto& parameter : target->params(form)) {
        request.query.emplace(parameter.key, parameter.value);
    }
    for (const auto& field : message) {
        request.headers.emplace(boost::to_lower_copy(std::string{field.name_string()}),
                                field.value());
    }
    request.body = std::move(message.body());
    return request;
}

/// Lets other errors, which are the connection's, pass.
Response refusal_of(const boost::system::system_error& error) {
    if (error.code() == http::error::header_limit) {
        return error_response(431, std::format("a header may have {} bytes", longest_header));
    }
    if (error.code() == http::error::body_limit || error.code() == http::error::buffer_overflow) {
        return error_response(413, std::format("a body may have {} bytes", longest_body));
    }
    if (error.code().category() != make_error_code(http::error::bad_target).category() ||
        error.code() == http::error::end_of_stream) {
        throw error;
    }
    return error_response(400, "the request is not HTTP: " + error.code().message());
}

http::response<http::string_body> convert(Response& response, bool keep_alive) {
    http::response<http::string_body> message{http::status(response.status), 11,
                                              std::move(response.body)};
    message.set(http::field::content_type, response.type);
    message.set(http::field::cache_control, "no-store");
    message.set("X-Content-Type-Options", "nosniff");
    message.set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; "
                                           "base-uri 'none'; frame-ancestors 'none'");
    if (response.status == 401) {
        message.set(http::field::www_authenticate, "Bearer");
    }
    message.keep_alive(keep_alive);
    if (!response.stream) {
        message.prepare_payload();
    }
    return message;
}

awaitable<void> pour(Stream& stream, std::function<std::string()> more) {
    for (asio::steady_timer timer{stream.get_executor()};;) {
        const std::string text = more();
        stream.expires_after(timeout);
        co_await asio::async_write(stream, asio::buffer(text), use_awaitable);
        timer.expires_after(100ms);
        co_await timer.async_wait(use_awaitable);
    }
}

/// Closing with unread input would reset the connection, and the client might lose the answer.
awaitable<void> linger(Stream& stream) {
    stream.socket().shutdown(asio::socket_base::shutdown_send);
    stream.expires_after(2s);
    for (std::string ignored(longest_body, 0);;) {
        co_await stream.async_read_some(asio::buffer(ignored), use_awaitable);
    }
}

awaitable<Response> handle(const Server::Handler& handler, Request request) {
    co_return handler(request);
}

} // namespace

struct Server::Parts {
    awaitable<void> accept_all();
    awaitable<void> converse(Stream stream);

    awaitable<Response> answer(http::request<http::string_body> message, bool is_from_owner);

    std::function<void(const Request&)> screen;
    Handler handler;
    unsigned connections = 0;
    asio::thread_pool network{1};
    asio::thread_pool handlers{handlers_at_once};
    asio::ip::tcp::acceptor listener{network};
};

awaitable<void> Server::Parts::accept_all() {
    for (asio::steady_timer pause{network};;) {
        boost::system::error_code error;
        asio::ip::tcp::socket client{network};
        co_await listener.async_accept(client, asio::redirect_error(use_awaitable, error));
        if (error || connections == most_connections) {
            pause.expires_after(100ms);
            co_await pause.async_wait(use_awaitable);
        } else {
            fcntl(client.native_handle(), F_SETFD, FD_CLOEXEC);
            std::ignore = client.set_option(asio::ip::tcp::no_delay{true}, error);
            ++connections;
            co_spawn(network, converse(Stream{std::move(client)}),
                     [this](const std::exception_ptr&) { --connections; });
        }
    }
}

awaitable<Response> Server::Parts::answer(http::request<http::string_body> message,
                                          bool is_from_owner) {
    try {
        Request request = convert(std::move(message));
        request.is_from_owner = is_from_owner;
        screen(request);
        co_return co_await co_spawn(handlers, handle(handler, std::move(request)), use_awaitable);
    } catch (const Refusal& refusal) {
        co_return error_response(refusal.status, refusal.what());
    }
}

/// It ends by the exception of a connection that is closed or late.
awaitable<void> Server::Parts::converse(Stream stream) {
    const bool is_from_owner = peer_user(stream.socket().native_handle()) == geteuid();
    boost::beast::flat_buffer buffer{longest_header + longest_body};
    for (bool keep_alive = true; keep_alive;) {
        http::request_parser<http::string_body> parser;
        parser.header_limit(longest_header);
        parser.body_limit(longest_body);
        std::optional<Response> response;
        try {
            stream.expires_after(timeout);
            co_await http::async_read_header(stream, buffer, parser, use_awaitable);
            co_await http::async_read(stream, buffer, parser, use_awaitable);
        } catch (const boost::system::system_error& error) {
            response = refusal_of(error);
        }
        keep_alive = !response && parser.get().keep_alive();
        const bool is_head = parser.is_header_done() && parser.get().method() == http::verb::head;
        if (!response) {
            response = co_await answer(parser.release(), is_from_owner);
        }
        keep_alive = keep_alive && !response->stream;
        http::response<http::string_body> message = convert(*response, keep_alive);
        if (is_head) {
            message.body().clear();
        }
        stream.expires_after(timeout);
        co_await http::async_write(stream, message, use_awaitable);
        if (response->stream && !is_head) {
            co_await pour(stream, response->stream);
        }
    }
    co_await linger(stream);
}

Server::Server(uint16_t port) : parts_(std::make_unique<Parts>()) {
    try {
        parts_->listener = {parts_->network, {asio::ip::address_v4::loopback(), port}};
    } catch (const boost::system::system_error& error) {
        throw std::system_error(error.code().value(), std::generic_category());
    }
    fcntl(parts_->listener.native_handle(), F_SETFD, FD_CLOEXEC);
}

Server::~Server() {
    parts_->network.stop();
    parts_->network.join();
}

uint16_t Server::port() const { return parts_->listener.local_endpoint().port(); }

void Server::start(std::function<void(const Request&)> screen, Handler handler) {
    parts_->screen = std::move(screen);
    parts_->handler = std::move(handler);
    co_spawn(parts_->network, parts_->accept_all(), asio::detached);
}

} // namespace weft::web
