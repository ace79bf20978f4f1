// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/agent_link.hpp"

#include "agent/protocol.h"

#include <boost/asio/write.hpp>
#include <cstring>

namespace weft::lab {

void AgentLink::connect(posix::Fd to_guest, posix::Fd from_guest) {
    disconnect();
    connection_ = std::make_shared<Connection>(make_stream(loop.executor, std::move(to_guest)),
                                               make_stream(loop.executor, std::move(from_guest)));
    connection_->received.resize(sizeof(agent_frame) + AGENT_MAX_PAYLOAD);
    read();
}

void AgentLink::disconnect() {
    connection_.reset();
    for (const auto& [id, weak] : std::exchange(sessions_, {})) {
        if (const std::shared_ptr<Session> session = weak.lock()) {
            session->lose();
        }
    }
    loop.notify();
}

std::shared_ptr<Session> AgentLink::start(const std::string& script, Medium medium) {
    auto session = std::make_shared<Session>(*this, ++last_session_);
    if (connection_) {
        sessions_[last_session_] = session;
        send(last_session_, AGENT_START, script, static_cast<unsigned>(medium));
    } else {
        session->lose();
    }
    return session;
}

void AgentLink::send(uint32_t session, uint16_t kind, unsigned stream, uint32_t value) {
    if (sessions_.contains(session)) {
        const agent_frame frame{session, kind, static_cast<uint16_t>(stream), value};
        connection_->queued.append(reinterpret_cast<const char*>(&frame), sizeof frame);
        write();
    }
}

void AgentLink::send(uint32_t session, uint16_t kind, std::string_view payload, unsigned stream) {
    if (sessions_.contains(session)) {
        const agent_frame frame{session, kind, static_cast<uint16_t>(stream),
                                static_cast<uint32_t>(payload.size())};
        connection_->queued.append(reinterpret_cast<const char*>(&frame), sizeof frame);
        connection_->queued += payload;
        write();
    }
}

// NOLINTBEGIN(misc-no-recursion): the handler runs on a later turn of the event loop
void AgentLink::write() {
    Connection& to = *connection_;
    if (!to.sending.empty() || to.queued.empty()) {
        return;
    }
    to.sending.swap(to.queued);
    asio::async_write(to.to_guest, asio::buffer(to.sending),
                      [this, weak = std::weak_ptr{connection_}](
                          const boost::system::error_code& error, size_t /*size*/) {
                          if (!weak.expired()) {
                              connection_->sending.clear();
                              error ? disconnect() : write();
                          }
                      });
}
// NOLINTEND(misc-no-recursion)

void AgentLink::read() {
    Connection& from = *connection_;
    from.from_guest.async_read_some(asio::buffer(from.received) + from.filled,
                                    [this, weak = std::weak_ptr{connection_}](
                                        const boost::system::error_code& error, size_t size) {
                                        if (!weak.expired()) {
                                            connection_->filled += size;
                                            !error&& take_frames(*connection_) ? read()
                                                                               : disconnect();
                                        }
                                    });
}

/// A guest is not trusted. Returns false if what it has sent breaks the protocol.
bool AgentLink::take_frames(Connection& from) {
    std::string_view rest{from.received.data(), from.filled};
    for (agent_frame frame{}; rest.size() >= sizeof frame;) {
        std::memcpy(&frame, rest.data(), sizeof frame);
        const size_t size = frame.kind == AGENT_DATA ? frame.value : 0;
        if (size > AGENT_MAX_PAYLOAD) {
            return false;
        }
        if (rest.size() < sizeof frame + size) {
            break;
        }
        const auto found = sessions_.find(frame.session);
        const std::shared_ptr<Session> session =
            found != sessions_.end() ? found->second.lock() : nullptr;
        if (session && !session->receive(frame, rest.substr(sizeof frame, size))) {
            return false;
        }
        rest.remove_prefix(sizeof frame + size);
    }
    if (rest.size() != from.filled) {
        std::memmove(from.received.data(), rest.data(), rest.size());
        from.filled = rest.size();
    }
    return true;
}

} // namespace weft::lab
