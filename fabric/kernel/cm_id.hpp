// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The RDMA CM's identifier, which is to a connection what a socket is to TCP's. It gives the
// InfiniBand CM addresses and ports as IP has them:
//
//  1. Resolving an address finds the port by the IP routes, and the peer's GID by ARP.
//  2. Resolving a route asks the SA for a path between the two GIDs.
//  3. Connecting sends a REQ, whose service ID is the port space and the port.
#pragma once

#include "kernel/connection_manager.hpp"
#include "kernel/socket_address.hpp"

#include <list>
#include <rdma/rdma_user_cm.h>

namespace weft::kernel {

class Host;

struct CmEvent {
    /// In the order of librdmacm's enum rdma_cm_event_type.
    enum Type : uint8_t {
        address_resolved,
        address_error,
        route_resolved,
        route_error,
        connect_request,
        connect_response,
        connect_error,
        unreachable,
        rejected,
        established,
        disconnected,
        device_removal,
        multicast_join,
        multicast_error,
        address_change,
        timewait_exit,
    };

    Type type{};
    int status = 0; ///< a negative errno value, or a reason for rejecting
    Connection::Offer offer;
    weft_address address{}; ///< of a UD service or a group
};

class CmId final : public Client, private Connection::Observer {
  public:
    /// None of these is called before the function that causes it has returned, except as a plain
    /// notice, and none may destroy the ID.
    class User {
      public:
        virtual ~User() = default;
        virtual void report(const CmEvent& event) = 0;
        /// For a listener: whether its backlog has room.
        [[nodiscard]] virtual bool has_room() const = 0;
        virtual void take_request(std::unique_ptr<CmId> id, const CmEvent& event) = 0;
    };

    /// The ID's membership of a multicast group, which lasts until this is destroyed.
    struct Group {
        std::optional<SaClient::Membership> membership;
    };

    /// A `type` of WEFT_QP_SMI leaves it open.
    CmId(Host& host, rdma_ucm_port_space space, weft_qp_type type)
        : host_(host), space_(space), type_(type) {}
    CmId(const CmId&) = delete;
    CmId& operator=(const CmId&) = delete;
    ~CmId() override;

    // These throw what Linux would fail with. The first five are in cm_id_addresses.cpp.
    void bind(SocketAddress address);
    void listen();
    /// `from` may be AF_UNSPEC.
    void resolve_address(SocketAddress from, const SocketAddress& to, link::Time timeout);
    void resolve_route(link::Time timeout);
    void set_path(const wire::PathRecord& path);
    void connect(Connection::Offer offer);
    void accept(Connection::Offer offer);
    void reject(wire::cm::Rej::Reason reason, std::span<const std::byte> private_data);
    void disconnect() { connection().disconnect(); }
    void note_first_packet() { connection().note_first_packet(); }
    [[nodiscard]] weft_qp_attr attributes(weft_qp_state state) const;
    /// `report` gets the group's events.
    std::unique_ptr<Group> join(const SocketAddress& address, bool is_send_only,
                                std::function<void(const CmEvent&)> report);

    /// For the host, which offers each request to the listeners on its port.
    [[nodiscard]] bool listens_for(const Connection& request,
                                   const wire::cm::IpHeader& header) const;
    void take(const std::shared_ptr<Connection>& request, uint64_t service_id,
              Connection::Offer offer);

    [[nodiscard]] bool is_listening() const { return state_ == State::listening; }
    [[nodiscard]] bool is_datagram() const { return type_ == WEFT_QP_UD; }
    [[nodiscard]] bool is_bound() const { return state_ != State::idle; }
    /// Null until an address has chosen one.
    [[nodiscard]] Port* port() const { return route_.port; }
    /// Before there is a path, it has only the GIDs and the P_Key.
    [[nodiscard]] const wire::PathRecord& path() const { return route_.path; }
    [[nodiscard]] bool has_path() const { return has_path_; }
    [[nodiscard]] const SocketAddress& source() const { return source_; }
    [[nodiscard]] const SocketAddress& destination() const { return destination_; }
    [[nodiscard]] uint64_t service_id_of(const SocketAddress& address) const;

    void device_removed() override;

    User* user = nullptr;
    std::optional<uint8_t> type_of_service;
    std::optional<uint8_t> ack_timeout;
    std::optional<bool> one_family_only;
    bool reuses_address = false;

  private:
    enum class State : uint8_t {
        idle,
        bound,
        listening,
        resolving_address,
        has_address,
        resolving_route,
        has_route,
        connecting,
        disconnected,
        removed,
    };

    // In cm_id_addresses.cpp.
    void attach(Port& port, Gid own);
    void attach_by(const SocketAddress& address);
    [[nodiscard]] uint32_t choose_space(SocketAddress& address) const;
    [[nodiscard]] bool may_have(uint32_t service, const SocketAddress& address) const;
    [[nodiscard]] int find_peer();
    void await_neighbor(Gid neighbor);
    void finish_address(int error, Gid peer = {});
    void finish_route(int error, const wire::PathRecord& path);
    [[nodiscard]] wire::PathRecord ethernet_path() const;

    [[nodiscard]] Connection& connection() const;
    [[nodiscard]] QKey qkey() const;
    [[nodiscard]] Gid mgid_of(const SocketAddress& address) const;

    void replied(const Connection::Offer& offer) override;
    void established() override { user->report({CmEvent::established}); }
    void rejected(unsigned reason, std::span<const std::byte> private_data) override;
    void unreachable() override { user->report({CmEvent::unreachable, -ETIMEDOUT}); }
    void disconnected(int error) override;
    void left_timewait() override { user->report({CmEvent::timewait_exit}); }

    Host& host_;
    rdma_ucm_port_space space_;
    weft_qp_type type_;
    State state_ = State::idle;
    SocketAddress source_;
    SocketAddress destination_;
    std::optional<uint32_t> service_; ///< the port space and the port that it has bound
    Route route_;
    bool has_path_ = false;
    std::optional<QKey> qkey_;
    Interface::Resolution resolution_;
    link::Timer deadline_{[this] { finish_address(ETIMEDOUT); }};
    std::optional<SaClient::Query> query_;
    std::shared_ptr<Connection> connection_;
};

} // namespace weft::kernel
