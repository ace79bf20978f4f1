// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A client of a lab's API, over its Unix socket.
#pragma once

#include "api/folder.hpp"
#include "api/json.hpp"

#include <functional>

namespace weft::api {

/// Each of `headers` ends in CR LF.
std::string http_request(std::string_view method, std::string_view path,
                         const Parameters& parameters, std::string_view headers);

/// A request in flight. Destroying it before the reply arrives cancels the operation. If the lab
/// refuses the request or fails, the methods throw a Failure.
class Pending {
  public:
    /// `attachments` are descriptors that go with the request.
    template <class Request>
    Pending(const lab::LabFolder& lab, const Request& request,
            const std::vector<int>& attachments = {})
        : Pending(lab, Request::route, encode(request), attachments) {}

    /// Reads input for up to `timeout`. Returns whether the reply has arrived.
    bool poll(std::chrono::milliseconds timeout);
    /// Waits for the reply. `each_look` is called at least every 50 ms, and may throw.
    std::string wait(const std::function<void()>& each_look = [] {});
    /// Like wait(), but waits only for the Started event, and returns its id.
    unsigned wait_for_start(const std::function<void()>& each_look = [] {});
    [[nodiscard]] int fd() const { return socket_.get(); }

    /// Gets the events that come before the reply.
    std::function<void(std::string_view name, const Json& data)> on_event;
    /// How long the lab has to send its first byte. Only time spent in poll() counts, so a lab that
    /// is suspended along with this process does not time out.
    std::chrono::milliseconds timeout_to_accept{60'000};

  private:
    Pending(const lab::LabFolder& lab, const Route& route, const Json& parameters,
            const std::vector<int>& attachments);
    void take_line(std::string_view line);

    posix::Fd socket_;
    std::string input_;
    bool is_accepted_ = false;
    std::string event_;
    std::string data_;
    std::optional<unsigned> started_;
    std::optional<std::string> reply_;
};

} // namespace weft::api
