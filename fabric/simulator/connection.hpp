// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An RC connection that carries SENDs, with all-zero payloads, from one HCA to another.
#pragma once

#include "simulator/cluster.hpp"

namespace weft::simulator {

class Connection {
  public:
    struct Terms {
        uint32_t from;
        uint32_t to;
        std::optional<uint8_t> sl; ///< overrides the path's SL
        friend auto operator<=>(const Terms&, const Terms&) = default;
    };
    /// Called between scheduler turns. It must not destroy the connection.
    using Outcome = std::function<void(bool has_arrived)>;

    /// If either HCA has no QP left, the connection waits until it has.
    Connection(Cluster& cluster, Terms terms);
    /// What is in flight is dropped when it arrives.
    ~Connection();

    /// Messages go in order. Returns this one's number, counted from 0.
    uint64_t send(uint64_t bytes, Outcome outcome);
    /// How much of a message has arrived, in whole packets; nullopt unless it is the next to.
    [[nodiscard]] std::optional<uint64_t> bytes_arrived(uint64_t number) const;

  private:
    static constexpr uint64_t most_outstanding = 16;
    /// A longer message is sent in parts.
    static constexpr uint32_t longest_request = 1 << 30;

    struct Message {
        uint64_t bytes;
        Outcome outcome;
    };
    /// One of the two QPs, which polls its CQ in its HCA's shard.
    class End {
      public:
        End(Connection& connection, Cluster::Host& host, bool is_sender);
        ~End() { host_.driver->destroy(qp); }

        void post_send(uint32_t size);

      private:
        void post_receive();
        void poll();

        const Cluster::Inbox& inbox_;
        Cluster::Host& host_;
        bool is_sender_;
        hosts::Queue work_;
        hosts::Queue completions_{5, 6};

      public:
        const hosts::EmbeddedDriver::Qp qp;
    };
    enum Report : uint8_t { received, sent }; ///< with its size, or its status

    void open();
    void post_sends();
    void take_report(uint32_t kind, uint32_t value);
    void note_arrival(uint32_t size);
    void poll();

    Cluster& cluster_;
    Terms terms_;
    Cluster::Host& sender_;
    Cluster::Host& receiver_;
    link::Task poller_{[this] { poll(); }};
    Cluster::Inbox inbox_{cluster_, std::bind_front(&Connection::take_report, this)};
    bool is_open_ = false;
    // Each is null if its HCA is on another rank.
    std::unique_ptr<End> requester_;
    std::unique_ptr<End> responder_;
    std::vector<uint32_t> arrivals_; ///< the sizes of the requests that software has yet to see
    Psn next_psn_{};                 ///< of the first request that has not arrived

    std::deque<Message> messages_; ///< that have not arrived
    uint64_t first_number_ = 0;
    uint64_t arrived_bytes_ = 0; ///< of the first of them
    size_t posted_ = 0;          ///< how many of them are posted in full
    uint64_t posted_bytes_ = 0;  ///< of the next
    uint64_t outstanding_ = 0;
    bool has_failed_ = false;
};

} // namespace weft::simulator
