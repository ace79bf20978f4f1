// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The supervisor's end of its socket to weft-fabric. daemon/protocol.hpp defines the messages.
#pragma once

#include "daemon/protocol.hpp"
#include "supervisor/event_loop.hpp"

#include <deque>

namespace weft::lab {

class FabricLink {
  public:
    /// `check` throws if the lab has failed, which ends the wait for any reply.
    FabricLink(EventLoop& loop, std::function<void()> check)
        : loop_(loop), check_(std::move(check)) {}

    void connect(posix::Fd socket);
    /// Shuts the socket down, which makes weft-fabric exit.
    void close();

    template <class Event> void on(std::function<void(Event)> handler) {
        handlers_[daemon::name_of_type<Event>()] = [handler =
                                                        std::move(handler)](std::string body) {
            handler(unpack<Event>(std::move(body)));
        };
    }

    /// Throws what the fabric's handler has thrown.
    template <class Request> Task<typename Request::Reply> ask(Request request) {
        co_return unpack<typename Request::Reply>(
            co_await exchange(daemon::name_of_type<Request>(), pack(request)));
    }
    /// Sends a request, and ignores its reply.
    template <class Request> void tell(const Request& request) {
        send({++last_id_, daemon::name_of_type<Request>(), pack(request)}, {});
    }
    /// The untyped form of ask(): takes a daemon::Message's name and body, and returns the reply's.
    Task<std::string> exchange(std::string name, std::string body, posix::Fd attachment = {});

  private:
    struct Outgoing {
        std::string bytes;
        posix::Fd attachment;
    };

    void send(const daemon::Message& message, posix::Fd attachment);
    Task<> write_all();
    Task<> read_all();

    EventLoop& loop_;
    std::function<void()> check_;
    Stream socket_{loop_.executor};
    std::deque<Outgoing> outgoing_;
    uint64_t last_id_ = 0;
    std::map<uint64_t, std::weak_ptr<std::optional<daemon::Message>>> awaited_;
    std::map<std::string, std::function<void(std::string)>> handlers_;
};

} // namespace weft::lab
