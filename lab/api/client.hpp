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

/// One request, from when it is sent until its reply. Destroying it sooner cancels the operation.
/// Whatever the lab refuses or fails at is thrown as a Failure.
class Pending {
  public:
    /// `attachments` are descriptors that go with the request.
    template <class Request>
    Pending(const lab::LabFolder& lab, const Request& request,
            const std::vector<int>& attachments = {})
        : Pending(lab, Request::route, encode(request), attachments) {}

    /// Takes in what comes within that time. Returns whether the reply has.
    bool poll(std::chrono::milliseconds timeout);
    /// Returns the reply. `each_look` is called several times a second, and may throw.
    std::string wait(const std::function<void()>& each_look = [] {});
    /// The same, but only until the Started event, whose id it returns.
    unsigned wait_for_start(const std::function<void()>& each_look = [] {});
    [[nodiscard]] int fd() const { return socket_.get(); }

    /// Gets the events that come before the reply.
    std::function<void(std::string_view name, const Json& data)> on_event;
    /// For the lab to take up the request. Only the time in which we poll counts, so a lab that is
    /// frozen along with us does not seem late.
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
