// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A MAD agent: one program's use of one management class. It tags its requests' transaction IDs so
// that responses reach it, retries on timeout, and carries long messages by RMPP.
#pragma once

#include "hosts/mad_layer.hpp"
#include "hosts/rmpp.hpp"

#include <map>

namespace weft::hosts {

struct Delivery {
    std::span<const std::byte> message;
    management::Peer peer;
    bool timed_out = false; ///< the message is then the agent's own request
};

struct RetryPolicy {
    link::Time timeout{}; ///< zero if no response is expected
    unsigned retries = 0;
};

class Agent {
  public:
    /// `deliver` may not call back into the agent.
    Agent(MadLayer& layer, const Registration& registration,
          std::function<void(const Delivery&)> deliver);
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() { std::erase(layer_.agents_, this); }

    [[nodiscard]] uint32_t number() const { return number_; }
    [[nodiscard]] const Registration& registration() const { return registration_; }

    /// A message with a transaction ID that is still in use is dropped.
    void send(std::span<const std::byte> message, const management::Peer& to, RetryPolicy policy);
    void receive(const wire::Mad& mad, const management::Peer& from);

  private:
    /// The transaction ID, the class, and the requester's LID (Lid::none if we are the requester).
    using Transaction = std::tuple<uint64_t, wire::MadClass, Lid>;

    /// A message that waits for its response, or for its ACKs.
    struct Outbound {
        Outbound(Agent& agent, Transaction transaction)
            : timer([&agent, transaction] { agent.time_out(transaction); }) {}

        std::vector<std::byte> message;
        management::Peer to;
        RetryPolicy policy;
        unsigned retries_left = 0;
        std::unique_ptr<RmppSender> segments; ///< null once all segments are acknowledged
        link::Timer timer;
    };

    /// An RMPP message being received. It is kept after completion, in case the last ACK is lost.
    struct Inbound {
        Inbound(Agent& agent, Transaction transaction)
            : timer([&agent, transaction] { agent.inbound_.erase(Transaction{transaction}); }) {}

        RmppReceiver segments;
        link::Timer timer;
    };

    void transmit(const wire::Mad& mad, const management::Peer& to) const;
    void transmit(Outbound& outbound) const;
    void time_out(Transaction transaction);
    void receive_control(const wire::Mad& mad, Transaction transaction);
    void receive_segment(const wire::Mad& mad, const management::Peer& from,
                         Transaction transaction);

    MadLayer& layer_;
    link::Scheduler& scheduler_;
    uint32_t number_;
    Registration registration_;
    std::function<void(const Delivery&)> deliver_;
    std::map<Transaction, Outbound> outbound_;
    std::map<Transaction, Inbound> inbound_;
};

} // namespace weft::hosts
