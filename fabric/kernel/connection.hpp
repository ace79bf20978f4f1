// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One end of a connection, as the InfiniBand connection manager (CM) sets it up and takes it down.
// wire/cm_messages.hpp shows the exchanges. A SIDR request and its reply use this class too.
//
// The CM never touches a QP. It agrees on the QP's attributes, and the program then sets them.
#pragma once

#include "kernel/port.hpp"
#include "wire/cm_messages.hpp"

namespace weft::kernel {

class ConnectionManager;

/// A port, and a path from it.
struct Route {
    Port* port = nullptr;
    wire::PathRecord path;
    weft_address address{};
};

class Connection {
  public:
    /// What a program offers for its QP, or what the peer's program has offered.
    struct Offer {
        Qpn qp{};
        uint8_t responder_resources = 0;
        uint8_t initiator_depth = 0;
        uint8_t retry_count = 0;
        uint8_t rnr_retry_count = 0;
        bool flow_control = false;
        bool srq = false;
        QKey qkey{}; ///< of a UD service
        std::span<const std::byte> private_data;
    };

    /// The user of a connection. No call may release the connection.
    class Observer {
      public:
        virtual ~Observer() = default;
        /// A REP or a SIDR_REP. The depths are turned round, to be this end's.
        virtual void replied(const Offer& offer) = 0;
        virtual void established() = 0;
        /// `reason` is a REJ's reason or a SIDR_REP's status.
        virtual void rejected(unsigned reason, std::span<const std::byte> private_data) = 0;
        virtual void unreachable() = 0;
        virtual void disconnected(int error) = 0;
        /// No packet of the connection can still be in the fabric, so its QP may be used again.
        virtual void left_timewait() = 0;
    };

    Connection(ConnectionManager& manager, uint32_t id, const Route& route, weft_qp_type type);

    [[nodiscard]] weft_qp_type type() const { return type_; }
    [[nodiscard]] const Route& route() const { return route_; }
    /// The attributes that move the QP to INIT, RTR or RTS. Throws if they are not agreed yet.
    [[nodiscard]] weft_qp_attr attributes(weft_qp_state state) const;

    // These throw if the state does not allow them, or the private data is too long.
    void connect(uint64_t service_id, const Offer& offer);
    /// Sends a REP or a SIDR_REP for a request, or an RTU for a REP.
    void accept(const Offer& offer);
    void reject(wire::cm::Rej::Reason reason, std::span<const std::byte> private_data = {});
    /// The QP has received a packet, so the RTU is only late.
    void note_first_packet();

    /// Does nothing unless the connection is established, or the peer has asked to end it.
    void disconnect();
    /// The user is done with it. It tells the peer, and lingers to answer repeated messages.
    void release();

    Observer* observer = nullptr;

  private:
    friend ConnectionManager;

    enum class State : uint8_t {
        idle,
        req_sent,
        rep_received,
        req_received,
        rep_sent,
        established,
        dreq_sent,
        dreq_received,
        timewait,
    };

    template <class Message> Message make(std::span<const std::byte> private_data = {}) const;
    template <class Message> void send(const Message& message);
    template <class Message> void send_until_answered(const Message& message, State next);
    void transmit() const;
    void time_out();
    void enter_timewait();
    void send_req(uint64_t service_id, const Offer& offer);
    void send_rep(const Offer& offer);
    void send_sidr_rep(wire::cm::SidrRep::Status status, const Offer& offer);

    // In connection_messages.cpp.
    Offer take(const wire::cm::Req& req);
    void receive(const wire::Mad& mad);
    void receive_repeated_request();
    void receive(const wire::cm::Mra& mra);
    void receive(const wire::cm::Rej& rej);
    void receive(const wire::cm::Rep& rep);
    void receive(const wire::cm::SidrRep& rep);
    void receive_rtu();
    void receive_dreq(uint64_t transaction);
    void ask_for_time(wire::cm::Subject subject);

    ConnectionManager& manager_;
    Route route_;
    weft_qp_type type_;
    State state_ = State::idle;
    uint32_t local_id_;
    uint32_t remote_id_ = 0;
    uint64_t transaction_;
    uint64_t service_id_ = 0;
    Guid remote_ca_{};
    Qpn local_qp_{};
    bool has_parameters_ = false;
    weft_qp_attr agreed_{};

    wire::Mad last_sent_;
    link::Time response_time_{};
    unsigned retries_left_ = 0;
    link::Timer timer_{[this] { time_out(); }};
};

/// The code for a round trip and the responder's delay together, rounded up.
constexpr uint8_t ack_timeout(unsigned ack_delay, unsigned packet_lifetime) {
    const unsigned trip = packet_lifetime + 1;
    const unsigned longer = std::max(trip, ack_delay);
    return std::min(longer + (longer - std::min(trip, ack_delay) <= 1 ? 1 : 0), 31U);
}

template <class Message> Message Connection::make(std::span<const std::byte> private_data) const {
    require(private_data.size() <= Message::private_size);
    Message message;
    message.set(Message::local_id, local_id_);
    message.set(Message::remote_id, remote_id_);
    std::ranges::copy(private_data, message.private_data().begin());
    return message;
}

template <class Message> wire::Mad cm_mad(const Message& message, uint64_t transaction) {
    wire::Mad mad =
        wire::Mad::of(wire::MadClass::connection, wire::cm::class_version, wire::Method::send);
    mad.set(wire::Mad::transaction, transaction);
    mad.set(wire::Mad::cm_attribute, Message::attribute);
    mad.set_attribute(message, wire::cm::message_offset);
    return mad;
}

template <class Message> void Connection::send(const Message& message) {
    last_sent_ = cm_mad(message, transaction_);
    transmit();
}

} // namespace weft::kernel
