// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The supervisor's connection to one guest's agent, which carries all its sessions. It runs over
// serial ports, so it needs no network, and it has no cipher for an emulated CPU to run.
#pragma once

#include "supervisor/session.hpp"

namespace weft::lab {

/// What a script has for its streams, in the order of AGENT_ON_*.
enum class Medium : uint8_t { pipes, terminal, socket };

class AgentLink {
  public:
    explicit AgentLink(EventLoop& own) : loop(own) {}

    /// The sockets of the guest's input and output ports. Any earlier connection is dropped.
    void connect(posix::Fd to_guest, posix::Fd from_guest);
    /// Running sessions are lost.
    void disconnect();
    [[nodiscard]] bool is_connected() const { return connection_ != nullptr; }

    /// With no connection, the session is lost at once. It must not outlive the link.
    std::shared_ptr<Session> start(const std::string& script, Medium medium = Medium::pipes);

    // For sessions.
    void send(uint32_t session, uint16_t kind, unsigned stream, uint32_t value);
    void send(uint32_t session, uint16_t kind, std::string_view payload = {}, unsigned stream = 0);
    void forget(uint32_t session) { sessions_.erase(session); }

    EventLoop& loop;

  private:
    struct Connection {
        Stream to_guest;
        Stream from_guest;
        std::string queued;
        std::string sending;
        std::string received;
        size_t filled = 0; ///< of `received`
    };

    void write();
    void read();
    bool take_frames(Connection& from);

    std::shared_ptr<Connection> connection_;
    std::map<uint32_t, std::weak_ptr<Session>> sessions_;
    uint32_t last_session_ = 0;
};

} // namespace weft::lab
