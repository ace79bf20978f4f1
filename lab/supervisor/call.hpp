// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Routes API requests to their handlers. A handler is a coroutine that takes the Call and the
// decoded request. It is cancelled if its client disconnects.
#pragma once

#include "http/server.hpp"
#include "supervisor/supervisor.hpp"

namespace weft::lab {

/// One request, and the way back to its client.
class Call {
  public:
    Call(Supervisor& supervisor, http::Exchange& with) : lab(supervisor), exchange(with) {}

    /// Sends an event, if the client accepts events.
    template <class Event> void send(const Event& event) {
        if (exchange.is_streaming()) {
            exchange.send_event(Event::event, api::to_body(event));
        }
    }
    void say(const std::string& text, bool is_warning = false);
    void warn(const std::string& text) { say(text, true); }
    /// A reply that lists the messages given to say() and warn().
    [[nodiscard]] api::Outcome outcome(bool ok = true) const { return {ok, messages_}; }

    /// Whether the request came through "weft web", whose clients get tighter limits.
    [[nodiscard]] bool is_from_web() const {
        return exchange.request.headers.contains(http::web_client_header);
    }
    /// Throws unless that many descriptors came with the request.
    std::vector<posix::Fd> take_attachments(size_t count);

    Supervisor& lab;
    http::Exchange& exchange;

  private:
    api::Texts messages_;
};

/// Await this to keep a handler running if its client disconnects, so no change is half made.
inline auto uninterrupted() {
    return asio::this_coro::reset_cancellation_state(asio::disable_cancellation{});
}

class Router {
  public:
    explicit Router(Supervisor& lab);

    template <class Request, class Reply> void add(Task<Reply> (*handler)(Call&, Request)) {
        lab_.openapi.add_operation<Request>();
        handlers_[weft::format("{} {}", Request::route.method, Request::route.path)] = {
            Request::route.media_type, [handler](Call& call) {
                return invoke(call, handler,
                              api::decode<Request>(call.exchange.request.parameters));
            }};
    }

    /// Serves the API, and never returns.
    Task<> serve(posix::Fd listener);
    [[nodiscard]] bool is_idle() const { return calls_.use_count() == 1; }

  private:
    struct Handler {
        std::string_view media_type;
        std::function<Task<std::string>(Call&)> start; ///< throws at once if a parameter is wrong
    };

    /// Serializes the reply on another thread, since that is slow for a large fabric.
    template <class Request>
    static Task<std::string>
    invoke(Call& call, Task<typename Request::Reply> (*handler)(Call&, Request), Request request) {
        std::function<std::string()> write = [reply = co_await handler(call, std::move(request))] {
            return api::to_body(reply);
        };
        co_return co_await call.lab.loop.offload(std::move(write));
    }

    Task<> answer(http::Exchange& exchange);
    Task<std::string> pass_to_fabric(http::Request& request, std::string operation);

    Supervisor& lab_;
    std::map<std::string, Handler> handlers_;               ///< by method and path
    std::shared_ptr<void> calls_ = std::make_shared<int>(); ///< each call has a copy
};

// Each is defined in the file that it is named after, such as guest_handlers.cpp.
void add_fault_handlers(Router& router);
void add_guest_handlers(Router& router);
void add_lab_handlers(Router& router);
void add_node_handlers(Router& router);
void add_saving_handlers(Router& router);
void add_simulation_handlers(Router& router);
void add_sm_handlers(Router& router);
void add_telemetry_handlers(Router& router);
void add_traffic_handlers(Router& router);

} // namespace weft::lab
