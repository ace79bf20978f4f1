// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An HTTP server on loopback. It knows nothing of labs, and keeps its library's headers to itself.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

namespace weft::web {

constexpr size_t longest_header = 16 << 10;
constexpr size_t longest_body = 64 << 10;

struct Request {
    std::string method;
    std::string path;
    std::multimap<std::string, std::string> query;
    std::multimap<std::string, std::string> headers; ///< their names in small letters
    std::string body;
    bool is_from_owner = false; ///< the client runs as the user that the server does
};

struct Response {
    unsigned status = 200;
    std::string type = "application/json";
    std::string body;
    /// If there is one, the body has no end: this is asked often for more, and must not wait.
    std::function<std::string()> stream;
};

/// A handler throws this to answer with an error.
class Refusal : public std::runtime_error {
  public:
    Refusal(unsigned code, const std::string& cause) : runtime_error(cause), status(code) {}
    unsigned status;
};

class Server {
  public:
    /// It is called on several threads, and may take its time.
    using Handler = std::function<Response(const Request&)>;

    /// Any port if it is 0. Throws std::system_error if it cannot listen.
    explicit Server(uint16_t port);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    [[nodiscard]] uint16_t port() const;
    /// Serves in the background, until it is destroyed. `screen` sees each request first, and may
    /// refuse it without waiting for a thread; it must be quick.
    void start(std::function<void(const Request&)> screen, Handler handler);

  private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

Response error_response(unsigned status, const std::string& cause);

} // namespace weft::web
