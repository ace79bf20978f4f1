// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An RC connection that carries SENDs of one size, with all-zero payloads, from host to host.
#pragma once

#include "simulator/cluster.hpp"

namespace weft::simulator {

class Connection {
  public:
    struct Terms {
        uint32_t from;
        uint32_t to;
        uint32_t bytes;
        std::optional<uint8_t> sl; ///< overrides the path's SL
    };
    /// The handlers are called between scheduler turns.
    struct Handlers {
        std::function<void()> arrived;
        std::function<void()> failed;
        std::function<void()> idle; ///< all that was sent has been acknowledged
    };

    Connection(Cluster& cluster, Terms terms, Handlers handlers);
    ~Connection();

    void send(uint64_t messages);
    /// How much of the first message has arrived, counted in whole packets.
    [[nodiscard]] uint64_t bytes_arrived() const;

  private:
    static constexpr uint64_t most_outstanding = 16;

    void post_sends();
    void post_receive();
    void poll();

    Cluster& cluster_;
    Terms terms_;
    Handlers handlers_;
    hosts::EmbeddedDriver& sender_;
    hosts::EmbeddedDriver& receiver_;
    hosts::Queue sends_{4, 6};
    hosts::Queue sent_{5, 6};
    hosts::Queue receives_{5, 5};
    hosts::Queue received_{5, 6};
    link::Task poller_{[this] { poll(); }};
    hosts::EmbeddedDriver::Qp requester_;
    hosts::EmbeddedDriver::Qp responder_;
    Psn first_psn_;
    uint64_t waiting_ = 0;
    uint64_t outstanding_ = 0;
    bool has_failed_ = false;
};

} // namespace weft::simulator
