// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "api/client.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <poll.h>
#include <sys/socket.h>

namespace weft::api {
namespace {

/// Strings go in the query, since JSON must be UTF-8 and a command's arguments need not be.
Parameters parameters_of(const Json& request) {
    Parameters parameters;
    Json body = Json::object();
    for (const auto& member : request.items()) {
        const Json& value = member.value();
        if (value.is_array() && (value.empty() || value.front().is_object())) {
            body[member.key()] = value;
            continue;
        }
        for (const Json& each : value) { // once for a single value, and never for null
            parameters.query.emplace(member.key(), detail::text_in(each, member.key()));
        }
    }
    parameters.body = dump(body);
    return parameters;
}

[[noreturn]] void throw_error(std::string_view text) {
    const Json error = parse(text);
    throw Failure(error["exit_status"].get<Status>(), "{}", error["error"].get<std::string>());
}

} // namespace

std::string http_request(std::string_view method, std::string_view path,
                         const Parameters& parameters, std::string_view headers) {
    using boost::urls::unreserved_chars;
    std::string target = boost::urls::encode(path, unreserved_chars + '/') + '?';
    for (const auto& [key, value] : parameters.query) {
        target += boost::urls::encode(key, unreserved_chars) + '=' +
                  boost::urls::encode(value, unreserved_chars) + '&';
    }
    return weft::format("{} {} HTTP/1.1\r\nHost: localhost\r\n{}Content-Length: {}\r\n\r\n{}",
                        method, target, headers, parameters.body.size(), parameters.body);
}

Pending::Pending(const lab::LabFolder& lab, const Route& route, const Json& parameters,
                 const std::vector<int>& attachments) {
    try {
        socket_ = posix::connect_to(lab.api_socket());
    } catch (const std::system_error&) {
        throw lab.not_running();
    }
    // A failed send means that the lab refused the request early; the response says why.
    const std::string request =
        http_request(route.method, weft::format("{}{}", root, route.path),
                     parameters_of(parameters), weft::format("Accept: {}\r\n", event_stream_type));
    posix::send_with_fds(socket_.get(), as_bytes(std::span{request}), attachments);
}

bool Pending::poll(std::chrono::milliseconds timeout) {
    if (pollfd ready{.fd = fd(), .events = POLLIN};
        !reply_ && ::poll(&ready, 1, static_cast<int>(timeout.count())) <= 0) {
        timeout_to_accept -= timeout;
        if (!is_accepted_ && timeout_to_accept <= std::chrono::milliseconds{}) {
            throw Failure(Status::lab, "the lab does not answer; if its processes are stopped, "
                                       "they go on when they get SIGCONT");
        }
        return false;
    }
    std::array<char, 65536> part;
    const ssize_t size = reply_ ? 0 : recv(fd(), part.data(), part.size(), 0);
    if (size <= 0 && !reply_) {
        throw Failure(Status::lab, "the lab has ended");
    }
    is_accepted_ = true;
    const size_t searched = input_.size();
    input_.append(part.data(), size);
    size_t start = 0;
    for (size_t end = input_.find('\n', searched); end != std::string::npos;
         end = input_.find('\n', start)) {
        take_line(std::string_view{input_}.substr(start, end - start));
        start = end + 1;
    }
    input_.erase(0, start);
    return reply_.has_value();
}

/// The response is a stream of server-sent events, or one line of JSON that refuses the request. No
/// HTTP header line looks like either, so the header needs no parsing.
void Pending::take_line(std::string_view line) {
    if (line.starts_with('{')) {
        throw_error(line);
    } else if (line.starts_with("event: ")) {
        event_ = line.substr(7);
    } else if (line.starts_with("data: ")) {
        data_.append(line.substr(6)).push_back('\n');
    } else if (line.empty() && event_ == Error::event) {
        throw_error(data_);
    } else if (line.empty() && event_ == "reply") {
        reply_ = std::move(data_);
    } else if (line.empty()) {
        const std::string data = std::exchange(data_, {});
        if (event_ == Started::event && !data.empty()) {
            started_ = parse(data)["id"];
        } else if (on_event && !data.empty()) {
            on_event(event_, parse(data));
        }
    }
}

unsigned Pending::wait_for_start(const std::function<void()>& each_look) {
    while (!started_ && !poll(std::chrono::milliseconds{50})) {
        each_look();
    }
    return started_.value_or(0);
}

std::string Pending::wait(const std::function<void()>& each_look) {
    while (!poll(std::chrono::milliseconds{50})) {
        each_look();
    }
    return std::move(reply_).value_or("");
}

} // namespace weft::api
