// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the weft command can ask of a running fabric. Each operation takes its request and returns
// the answer, between turns.
#pragma once

#include "daemon/capture.hpp"
#include "daemon/files.hpp"
#include "daemon/rank_socket.hpp"
#include "hosts/traffic.hpp"
#include "simulator/simulator.hpp"
#include "telemetry/message_trace.hpp"
#include "telemetry/timeline.hpp"

#include <nlohmann/json_fwd.hpp>

#include <fstream>

namespace weft::device {

/// A large fabric answers a page of nodes at a time, so that its guests never wait long for it.
/// Returns where the page that starts at `first` ends.
uint32_t end_of_page(const fabric::Topology& topology, uint32_t first);

/// The request's "sl" for every path, or else the software::PathSls::Path records in the file.
software::PathSls read_sls(const nlohmann::json& request, const posix::Fd& file);

class Operations {
  public:
    /// `folder` is for the fault log, and `driven` are the HCAs that are offered to QEMUs.
    Operations(posix::Reactor& reactor, fabric::Fabric& fabric, const std::filesystem::path& folder,
               const std::vector<size_t>& driven)
        : reactor_(reactor), fabric_(fabric), driven_(driven.begin(), driven.end()),
          fault_log_(folder / fault_log_name) {}

    /// Throws std::invalid_argument for what the user got wrong.
    nlohmann::json execute(const nlohmann::json& request, posix::Fd attachment);

    [[nodiscard]] bool is_capturing() const { return !captures_.empty(); }
    /// From then on the fabric has left the real clock for good.
    [[nodiscard]] bool is_simulating() const { return simulator_.has_value(); }
    /// Returns whether the fabric should wait for a capture's reader.
    bool flush_captures(link::Time now);
    /// Lets go of the way to the other ranks, if it has closed.
    void tend_ranks();
    /// Frees what the flows that have ended still hold.
    void collect_flows() { traffic_.collect(); }

  private:
    using Json = nlohmann::json;
    using PortId = fabric::PortId;

    // query_operations.cpp
    Json status(const Json& request);
    Json routes(const Json& request);
    Json find(const Json& request);
    Json sysfs(const Json& request);
    Json reductions(const Json& request);

    // subnet_operations.cpp
    Json subnet_state(const Json& request);
    Json subnets(const Json& request);
    [[nodiscard]] std::optional<PortId> find_unready(const Json& request);
    [[nodiscard]] bool is_unready(PortId end) const;

    // telemetry_operations.cpp
    Json read_ports(const Json& request, posix::Fd file);
    Json tiers(const Json& request);
    Json port(const Json& request);
    Json queue_pairs(const Json& request);
    Json route(const Json& request);
    Json timeline(const Json& request);
    Json start_trace(const Json& request);
    Json report_trace(const Json& request);

    // change_operations.cpp
    Json plug_link(const Json& request);
    Json set_link(const Json& request);
    Json add_link(const Json& request);
    Json remove_link(const Json& request);
    Json power_node(const Json& request);
    Json add_node(const Json& request);
    Json route_adaptively(const Json& request);

    // traffic_operations.cpp
    Json choose_hosts(const Json& request);
    Json start_traffic(const Json& request, posix::Fd sls);
    Json list_traffic(const Json& request);
    Json count_traffic(const Json& request);
    Json stop_traffic(const Json& request);

    // fault_operations.cpp
    Json add_faults(const Json& request);
    Json list_faults(const Json& request);
    Json clear_faults(const Json& request);
    [[nodiscard]] std::vector<faults::Fault> read_faults(const Json& request) const;
    void log_fault(const faults::Injection& injection);

    // simulation_operations.cpp
    Json start_simulation(const Json& request, posix::Fd sls);
    Json advance_simulation(const Json& request);
    Json report_simulation(const Json& request);

    // operations.cpp
    Json start_capture(const Json& request, posix::Fd reader);
    Json stop_capture(const Json& request);
    Json join_ranks(const Json& request, posix::Fd socket);

    posix::Reactor& reactor_;
    fabric::Fabric& fabric_;
    std::vector<uint32_t> driven_;
    telemetry::Timeline timeline_{fabric_};
    std::map<unsigned, telemetry::MessageTrace> traces_;
    unsigned last_trace_ = 0;
    software::Traffic traffic_;
    std::ofstream fault_log_;
    faults::Faults faults_{fabric_, [this](const faults::Injection& each) { log_fault(each); }};
    std::optional<simulator::Simulator> simulator_;
    std::optional<PortId> last_unready_;
    std::optional<RankSocket> ranks_;
    bool is_split_ = fabric_.topology().is_split();
    std::map<unsigned, Capture> captures_;
    std::map<unsigned, std::pair<uint64_t, uint64_t>> ended_captures_; ///< captured and dropped
    unsigned last_capture_ = 0;
};

} // namespace weft::device
