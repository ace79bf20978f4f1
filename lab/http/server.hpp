// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An HTTP server, for the supervisor and for "weft web". Each connection has one request, and a
// slow client holds up no other.
#pragma once

#include "api/json.hpp"
#include "http/task.hpp"

namespace weft::http {

/// "weft web" adds this header to each request that it proxies. The value is "owner" if the client
/// is the lab's own user, and else "other".
constexpr const char* web_client_header = "weft-web-client";

struct Request {
    std::string method;
    std::string path;
    api::Parameters parameters;
    std::multimap<std::string, std::string> headers; ///< with names in lower case
    std::vector<posix::Fd> attachments;

    /// Throws a Refusal if the header appears more than once.
    [[nodiscard]] api::Text header(const std::string& name) const;
};

/// An error with an explicit HTTP status. Other exceptions get theirs from failure_of().
class Refusal : public std::invalid_argument {
  public:
    Refusal(unsigned code, const std::string& cause) : invalid_argument(cause), status(code) {}
    unsigned status;
};

struct Limits {
    uint32_t header;
    uint32_t body;
    unsigned connections;
    Duration stall; ///< how long a client may leave its response unread
};

class Exchange {
  public:
    Exchange(Stream stream, Duration stall) : socket(std::move(stream)), stall_(stall) {}

    // These methods never block. Output that the socket cannot take yet is kept for drain().
    void respond(std::string_view media_type, std::string_view body, unsigned status = 200);
    /// Starts a response of server-sent events.
    void begin_events();
    void send_event(std::string_view name, std::string_view data, std::optional<uint64_t> id = {});
    void send(std::string_view bytes);
    /// Sends an error response, or an error event after begin_events().
    void send_error(const std::exception& error);

    /// Waits until all buffered output has been written to the socket.
    Task<> drain();

    [[nodiscard]] bool is_streaming() const { return is_streaming_; }

    Stream socket;
    Request request;

  private:
    void send_header(unsigned status, std::string_view media_type, std::string_view more);

    Duration stall_;
    std::string output_;
    size_t sent_ = 0;
    bool is_streaming_ = false;
};

/// A handler is cancelled if its client disconnects. Its exceptions go to send_error().
using Handler = std::function<Task<>(Exchange&)>;

/// Accepts and serves connections, and never returns.
Task<> serve(posix::Fd listener, Limits limits, Handler handler);

} // namespace weft::http
