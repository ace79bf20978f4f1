// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An HCA's connection manager. It owns each port's QP1 and all the connections, and takes each
// message to its connection.
#pragma once

#include "kernel/connection.hpp"

#include <random>

namespace weft::kernel {

class ConnectionManager : public Client {
  public:
    enum class Welcome : uint8_t {
        taken,
        no_service, ///< the request is rejected
        busy,       ///< it is dropped, so that the peer tries again
    };

    /// Is offered each new request. If it takes one, it must become the connection's observer.
    using Acceptor = std::function<Welcome(const std::shared_ptr<Connection>& connection,
                                           uint64_t service_id, const Connection::Offer& offer)>;

    ConnectionManager(Device& device, std::deque<Port>& ports, Acceptor acceptor);

    /// The caller must release() it.
    std::shared_ptr<Connection> make(const Route& route, weft_qp_type type);

    void device_added() override;
    void device_removed() override;

    // For connections.
    [[nodiscard]] Guid guid() const { return device_.adapter.identity().guid; }
    uint32_t random() { return random_(); }
    void send(const weft_address& to, const wire::Mad& mad, Qpn qp = Qpn::gsi);
    void forget(const Connection& connection);

    link::Scheduler& scheduler;

  private:
    /// Who sent a request, and its ID there. A SIDR request has no GUID, so its LID or GID serves.
    using Origin = std::pair<Guid, uint32_t>;

    void receive(Port& port, const DatagramQp::Arrival& arrival);
    void receive_req(Port& port, const wire::Mad& mad, const weft_address& back);
    void receive_sidr_req(Port& port, const wire::Mad& mad, const weft_address& back, Guid sender);
    [[nodiscard]] bool is_repeat(Origin origin) const;
    void offer(const std::shared_ptr<Connection>& connection, Origin origin, const wire::Mad& mad,
               const Connection::Offer& offer);
    [[nodiscard]] Connection* addressee(const wire::Mad& mad) const;

    Device& device_;
    std::deque<Port>& ports_;
    Acceptor acceptor_;
    std::minstd_rand random_;
    std::vector<std::unique_ptr<DatagramQp>> qps_;                ///< by port, from 1
    std::map<uint32_t, std::shared_ptr<Connection>> connections_; ///< by local ID
    std::map<Origin, Connection*> requests_;
};

} // namespace weft::kernel
