// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Operations that have hosts with no VM send traffic, live or in a simulation.
#pragma once

#include "api/faults.hpp"

namespace weft::api {

struct Job {
    unsigned job = 0;
    uint64_t flow_count = 0;
};

struct StartTraffic {
    static constexpr Route route{"POST", "traffic",
                                 "Start a job of checked RDMA writes among hosts that have no VM"};
    using Reply = Job;
    std::string pattern;
    std::optional<Texts> nodes;
    Text bytes;
    Text message_size;
    std::optional<uint8_t> sl;
    uint16_t pkey = 0x7fff;
    unsigned seed = 1;
};

enum class FlowState : uint8_t { running, done, stopped, unreachable, refused, corrupt };

struct FlowStatus {
    unsigned job = 0;
    std::string from;
    std::string to;
    uint8_t sl = 0;
    FlowState state{};
    uint64_t bytes = 0;
    double seconds = 0;
};

struct Flows {
    std::vector<FlowStatus> flows;
};

struct GetTraffic {
    static constexpr Route route{"GET", "traffic", "Each flow so far, of one job or of all"};
    using Reply = Flows;
    std::optional<unsigned> job;
};

struct WaitForTraffic {
    static constexpr Route route{"POST", "traffic/wait", "Wait until a job's flows have ended"};
    using Reply = Outcome;
    unsigned job = 0;
};

struct StopTraffic {
    static constexpr Route route{
        "DELETE", "traffic", "End the flows of one job or of all, report them, and forget them"};
    using Reply = Flows;
    std::optional<unsigned> job;
};

struct Percentiles {
    std::optional<double> min, p50, p90, p99, p99_9, max;
};

enum class TaskState : uint8_t { unfinished, done, failed };

struct SimulatedTask {
    std::string host;
    Text to;
    TaskState state{};
    uint64_t bytes = 0;
    uint64_t delivered = 0;
    double start_us = 0;
    double time_us = 0;
    double gbps = 0;
};

struct SimulatedLink {
    std::string from;
    std::string to;
    double gbps = 0;
    uint64_t packets = 0;
    double use = 0;
    double waiting = 0;
};

struct SimulationResult {
    uint64_t hosts = 0;
    double time_us = 0;
    uint64_t packet_hops = 0;
    uint64_t dropped_packets = 0;
    double paused_us = 0;
    uint64_t ecn_marks = 0;
    std::vector<SimulatedTask> tasks;
    std::vector<SimulatedLink> links;
    Percentiles completion_us, goodput_gbps, packet_latency_us, link_use;
};

/// `from` and `to` are indexes into Simulate::hosts.
struct SimulatedFlow {
    uint32_t from = 0;
    uint32_t to = 0;
    uint64_t bytes = 0;
    std::optional<uint8_t> sl;
    uint64_t start_ns = 0;
};

struct Simulate {
    static constexpr Route route{
        "POST", "simulation",
        R"(Run a workload in virtual time, in a lab that "weft sim" has started)"};
    using Reply = SimulationResult;
    std::string workload;
    std::optional<Texts> hosts;
    std::optional<std::vector<SimulatedFlow>> flows;
    std::string bytes = "1M";
    std::optional<uint8_t> sl;
    uint16_t pkey = 0x7fff;
    uint64_t seed = 1;
    std::optional<std::vector<ScenarioEntry>> scenario;
    std::string time = "10m";
    std::string switch_delay = "200ns";
    std::string hca_delay = "300ns";
};

} // namespace weft::api
