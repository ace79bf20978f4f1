// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a simulation's hosts do. It consists of tasks: its flows, or each host's share of a
// collective operation.
#pragma once

#include "simulator/connection.hpp"
#include "simulator/demand.hpp"

#include <list>

namespace weft::simulator {

class Workload {
  public:
    explicit Workload(Cluster& cluster) : cluster_(cluster) {}
    Workload(const Workload&) = delete;
    Workload& operator=(const Workload&) = delete;
    virtual ~Workload() = default;

    /// Setup before this is true, such as joining a reduction tree, is not timed.
    [[nodiscard]] virtual bool is_ready() const { return true; }
    virtual void start() = 0;
    [[nodiscard]] bool is_over() const { return ended_ == outcomes_.size() || is_abandoned_; }
    [[nodiscard]] size_t tasks() const { return outcomes_.size(); }
    [[nodiscard]] size_t tasks_ended() const { return ended_; }
    [[nodiscard]] virtual std::vector<Outcome> outcomes() const { return outcomes_; }

  protected:
    /// Creates one task for each host.
    void share_out(const Demand& demand);
    void end(size_t task, Outcome::State state);
    /// Fails the host's task and ends the workload, since the other hosts would wait for ever.
    void abandon(uint32_t host);

    /// Opens a connection that lasts as long as the workload.
    Connection& connect(Connection::Terms terms, Connection::Handlers handlers);
    /// Sends one message on a new connection, which closes once the message is acknowledged.
    std::weak_ptr<const Connection> send_once(Connection::Terms terms,
                                              Connection::Handlers handlers);

    Cluster& cluster_;
    std::vector<Outcome> outcomes_;

  private:
    using Connections = std::list<std::shared_ptr<Connection>>;

    size_t ended_ = 0;
    bool is_abandoned_ = false;
    Connections open_;
    Connections closing_;
    link::Task closer_{[this] { closing_.clear(); }};
};

/// Throws std::invalid_argument.
std::unique_ptr<Workload> make_workload(Cluster& cluster, Demand demand);

// Defined in flows.cpp, host_collectives.cpp and switch_allreduce.cpp.
std::unique_ptr<Workload> make_flows(Cluster& cluster, std::vector<Outcome> flows);
std::unique_ptr<Workload> make_host_collective(Cluster& cluster, const Demand& demand);
std::unique_ptr<Workload> make_switch_allreduce(Cluster& cluster, const Demand& demand);

} // namespace weft::simulator
