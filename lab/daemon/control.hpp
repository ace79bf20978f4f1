// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Control sockets, through which the weft command reaches a lab's fabric and its supervisor. A
// request and its answer are each one line of JSON. This is between weft's own processes, and not a
// public interface.
#pragma once

#include "base/connection.hpp"

#include <list>
#include <nlohmann/json_fwd.hpp>

namespace weft::device {

class ControlServer {
  public:
    /// `attachment` is a descriptor that came with the request, if any did. A handler refuses by
    /// throwing, and ask() then throws too: std::invalid_argument as that, else std::runtime_error.
    using Handler =
        std::function<nlohmann::json(const nlohmann::json& request, posix::Fd attachment)>;

    ControlServer(posix::Reactor& reactor, const std::filesystem::path& socket, Handler handler);

    /// Sends the answers that are waiting, and forgets the clients that have gone.
    void flush();

  private:
    void accept_client();
    void answer(Connection& client);

    posix::Reactor& reactor_;
    Handler handler_;
    std::list<std::optional<Connection>> clients_;
    posix::Reactor::Watch listener_;
};

/// Until the socket is readable. Throws if the answer is a minute later than expected, counting
/// only the time in which we run, so that a lab that is frozen with us does not seem late. A signal
/// to end, which the caller has put off, cuts that to seconds.
void wait_for_answer(int socket, std::chrono::milliseconds expected = {});

/// Sends one request and waits for the answer.
nlohmann::json ask(const std::filesystem::path& socket, const nlohmann::json& request,
                   int attachment = -1);

} // namespace weft::device
