// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An HTTP server, for the supervisor and for "weft web". Each connection has one request, and a
// slow client holds up no other.
#pragma once

#include "api/json.hpp"
#include "http/task.hpp"

namespace weft::http {

/// "weft web" adds this header to what it passes on: "owner", or "other" for any other user's
/// request.
constexpr const char* web_client_header = "weft-web-client";

struct Request {
    std::string method;
    std::string path;
    api::Parameters parameters;
    std::multimap<std::string, std::string> headers; ///< their names in small letters
    std::vector<posix::Fd> attachments;

    /// Throws a Refusal if there are several.
    [[nodiscard]] api::Text header(const std::string& name) const;
};

/// An error that has a status of HTTP's own. For any other, the status follows from failure_of().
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

    // These never wait. What the socket does not take at once is kept for drain().
    void respond(std::string_view media_type, std::string_view body, unsigned status = 200);
    /// Starts a response of server-sent events.
    void begin_events();
    void send_event(std::string_view name, std::string_view data, std::optional<uint64_t> id = {});
    void send(std::string_view bytes);
    /// As a response, or as an event if those have begun.
    void send_error(const std::exception& error);

    /// Returns when the socket has taken all that has been sent.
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

/// It is cancelled if its client leaves. What it throws goes to send_error().
using Handler = std::function<Task<>(Exchange&)>;

/// For ever.
Task<> serve(posix::Fd listener, Limits limits, Handler handler);

} // namespace weft::http
