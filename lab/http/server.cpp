// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "http/server.hpp"

#include "base/failure.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/asio/cancel_after.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/url/parse.hpp>

namespace weft {

Task<posix::Fd> accept(Stream& listener) {
    for (;;) {
        if (posix::Fd client{accept4(listener.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)}) {
            co_return client;
        }
        if (errno == EAGAIN) {
            co_await listener.async_wait(Stream::wait_read);
        } else { // such as EMFILE
            co_await sleep_for(std::chrono::milliseconds{100});
        }
    }
}

} // namespace weft

namespace weft::http {
namespace {

namespace beast = boost::beast::http;
using namespace std::chrono_literals;
using Parser = beast::request_parser<beast::string_body>;

void take_message(beast::request<beast::string_body> message, Request& request) {
    const auto target = boost::urls::parse_origin_form(message.target());
    if (!target) {
        throw Refusal(400, "the request's target is not a path and a query");
    }
    request.method = message.method_string();
    request.path = target->path();
    boost::urls::encoding_opts form;
    form.space_as_plus = true;
    for (const auto& parameter : target->params(form)) {
        if (!parameter.key.empty() || !parameter.value.empty()) { // as after a bare "?"
            request.parameters.query.emplace(parameter.key, parameter.value);
        }
    }
    for (const auto& field : message) {
        request.headers.emplace(boost::to_lower_copy(std::string{field.name_string()}),
                                field.value());
    }
    request.parameters.body = std::move(message.body());
}

/// Gives the parser as much of the input as it can use.
void feed(Parser& parser, boost::beast::flat_buffer& input, const Limits& limits) {
    for (boost::system::error_code error; input.size() != 0 && !parser.is_done();) {
        input.consume(parser.put(input.data(), error));
        if (error == beast::error::header_limit || input.size() > limits.header) {
            throw Refusal(431, weft::format("a header may have {} bytes", limits.header));
        }
        if (error == beast::error::body_limit) {
            throw Refusal(413, weft::format("a body may have {} bytes", limits.body));
        }
        if (error == beast::error::need_more) {
            return;
        }
        if (error) {
            throw Refusal(400, "the request is not HTTP: " + error.message());
        }
    }
}

/// Beast's own reading would drop the descriptors that come with the bytes.
Task<> read_request(Exchange& exchange, const Limits& limits) {
    constexpr size_t most_attachments = 16;
    Parser parser;
    parser.header_limit(limits.header);
    parser.body_limit(limits.body);
    boost::beast::flat_buffer input;
    std::vector<posix::Fd>& attachments = exchange.request.attachments;
    for (const auto end = std::chrono::steady_clock::now() + 30s; !parser.is_done();) {
        co_await exchange.socket.async_wait(
            Stream::wait_read, asio::cancel_after(end - std::chrono::steady_clock::now()));
        const asio::mutable_buffer room = input.prepare(std::min<size_t>(limits.header, 256 << 10));
        const ssize_t size = posix::receive_with_fds(
            exchange.socket.native_handle(), {static_cast<std::byte*>(room.data()), room.size()},
            attachments);
        if (size == 0 || (size < 0 && errno != EAGAIN)) {
            throw Refusal(400, "the request ends too soon");
        }
        attachments.resize(std::min(attachments.size(), most_attachments));
        input.commit(std::max<ssize_t>(size, 0));
        feed(parser, input, limits);
    }
    take_message(parser.release(), exchange.request);
}

Task<> answer(Exchange& exchange, const Handler& handler) {
    try {
        co_await handler(exchange);
    } catch (const std::exception& error) {
        exchange.send_error(error);
    }
}

Task<> await_hang_up(Stream& socket) { co_await socket.async_wait(Stream::wait_error); }

/// Serves one connection. A closed socket or a timeout ends it with an exception, which is ignored.
Task<> converse(Stream socket, const Limits& limits, const Handler& handler) {
    using namespace asio::experimental::awaitable_operators;
    Exchange exchange{std::move(socket), limits.stall};
    try {
        co_await read_request(exchange, limits);
        co_await (answer(exchange, handler) || await_hang_up(exchange.socket));
    } catch (const Refusal& refusal) {
        exchange.send_error(refusal);
    }
    exchange.request = {};
    co_await exchange.drain();
    // Closing with unread input would reset the connection, and the client might lose the response.
    shutdown(exchange.socket.native_handle(), SHUT_WR);
    std::string ignored(4096, 0);
    for (const auto end = std::chrono::steady_clock::now() + 2s;
         std::chrono::steady_clock::now() < end;) {
        co_await exchange.socket.async_read_some(asio::buffer(ignored), asio::cancel_after(2s));
    }
}

} // namespace

api::Text Request::header(const std::string& name) const {
    if (headers.count(name) > 1) {
        throw Refusal(400, weft::format("the request has several {} headers", name));
    }
    const auto found = headers.find(name);
    return found == headers.end() ? api::Text{} : found->second;
}

void Exchange::send_header(unsigned status, std::string_view media_type, std::string_view more) {
    send(weft::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}Connection: close\r\n"
                      "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
                      "Content-Security-Policy: default-src 'self'; img-src 'self' data:; "
                      "base-uri 'none'; frame-ancestors 'none'\r\n\r\n",
                      status, std::string_view{obsolete_reason(beast::status(status))}, media_type,
                      more, status == 401 ? "WWW-Authenticate: Bearer\r\n" : ""));
}

void Exchange::respond(std::string_view media_type, std::string_view body, unsigned status) {
    send_header(status, media_type, weft::format("Content-Length: {}\r\n", body.size()));
    send(request.method == "HEAD" ? "" : body);
}

void Exchange::begin_events() {
    send_header(200, api::event_stream_type, "");
    is_streaming_ = true;
}

void Exchange::send_event(std::string_view name, std::string_view data,
                          std::optional<uint64_t> id) {
    output_ += weft::format("{}event: {}\n", id ? weft::format("id: {}\n", *id) : "", name);
    while (!data.empty()) {
        const std::string_view line = data.substr(0, data.find('\n'));
        output_.append("data: ").append(line).append("\n");
        data.remove_prefix(std::min(line.size() + 1, data.size()));
    }
    send("\n");
}

void Exchange::send(std::string_view bytes) {
    output_ += bytes;
    const ssize_t size = ::send(socket.native_handle(), &output_[sent_], output_.size() - sent_,
                                MSG_DONTWAIT | MSG_NOSIGNAL);
    sent_ += std::max<ssize_t>(size, 0);
    if (sent_ == output_.size() || (size < 0 && errno != EAGAIN)) {
        output_.clear();
        sent_ = 0;
    }
}

void Exchange::send_error(const std::exception& error) {
    const Failure failure = failure_of(error);
    const std::string body = api::to_body(api::Error{failure.what(), raw(failure.status())});
    unsigned status = failure.status() == Status::timeout ? 504 : 503;
    if (failure.status() == Status::usage) {
        const auto* refusal = dynamic_cast<const Refusal*>(&error);
        status = refusal != nullptr ? refusal->status : 400;
    }
    is_streaming_ ? send_event(api::Error::event, body) : respond(api::json_type, body, status);
}

Task<> Exchange::drain() {
    while (!output_.empty()) {
        co_await socket.async_wait(Stream::wait_write, asio::cancel_after(stall_));
        send("");
    }
}

Task<> serve(posix::Fd listener, Limits limits, Handler handler) {
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    Stream waiting = make_stream(executor, std::move(listener));
    for (unsigned connections = 0;;) {
        while (connections == limits.connections) {
            co_await sleep_for(100ms);
        }
        Stream client = make_stream(executor, co_await accept(waiting));
        ++connections;
        co_spawn(executor, converse(std::move(client), limits, handler),
                 [&connections](const std::exception_ptr&) { --connections; });
    }
}

} // namespace weft::http
