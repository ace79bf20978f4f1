// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The protocol on the socket between the supervisor and the fabric's process, weft-fabric.
//
// Each Message is sent as its length, a uint32_t, and then its bytes as base/archive.hpp packs
// them. The supervisor sends requests: the structs below, or API operations that the fabric answers
// by itself. The fabric sends a reply to each, and events.
#pragma once

#include "api/json.hpp"
#include "api/routes.hpp"
#include "api/simulation.hpp"
#include "api/telemetry.hpp"
#include "api/traffic.hpp"
#include "base/archive.hpp"
#include "base/failure.hpp"
#include "daemon/fabric_plan.hpp"
#include "daemon/saved_state.hpp"
#include "faults/fault.hpp"
#include "hosts/path_sls.hpp"
#include "native/tree.hpp"
#include "routes/routes.hpp"
#include "telemetry/reading.hpp"
#include "workload/job.hpp"

namespace weft::daemon {

using fabric::PortId;

struct Message {
    uint64_t id = 0;  ///< shared by a request and its reply; 0 for an event
    std::string name; ///< a struct's name_of_type(), or an operation's method and path
    std::string body; ///< the packed struct; for an operation, api::Parameters or the JSON reply
    std::optional<Status> failure; ///< if set, the body is the error message

    [[nodiscard]] std::string frame() const {
        const std::string bytes = pack(*this);
        return pack(static_cast<uint32_t>(bytes.size())) + bytes;
    }
};

template <class T> std::string name_of_type() { return typeid(T).name(); }

// The events. api::TimelineEvent is one too, and gets its id from the supervisor.

/// The first event, sent once all of weft-fabric's sockets are listening.
struct Hello {
    std::string openapi; ///< describes the API operations that weft-fabric answers by itself
};

/// Sent when a fault starts or ends, so that the supervisor can do its part, as for dead-sm.
struct FaultChanged {
    faults::Kind kind{};
    std::vector<uint32_t> nodes;
    bool is_active = false;
};

// The requests.

struct Done {};

struct Found {
    std::string name; ///< of a switch, or of the host
    bool is_switch = false;
    std::vector<uint32_t> indexes;
};

struct FindNode {
    using Reply = Found;
    std::string name;
    bool must_be_host = false;
};

/// A large fabric answers a page of nodes at a time, so that its guests never wait long for it.
template <class Content> struct Page {
    Content content;
    std::optional<uint32_t> next;
};

struct ReadPorts {
    using Reply = Page<telemetry::Reading>;
    uint32_t first = 0;
};

struct ReadRoutes {
    using Reply = Page<std::vector<fabric::Routes::Node>>;
    uint32_t first = 0;
};

struct ReadTiers {
    using Reply = std::vector<unsigned>;
};

struct ReadSysfs {
    using Reply = std::map<std::string, std::string>;
    uint32_t node = 0;
};

/// The files of each native host whose files may have changed since the last such request.
struct TakeHostFiles {
    using Reply = std::map<std::string, native::Tree>;
};

struct NativeState {
    enum Ipoib : uint8_t { settled, joining, refused };
    Ipoib ipoib = settled;     ///< `settled` also if no interface could work now
    bool is_listening = false; ///< on that port of the RDMA CM's
};

struct GetNativeState {
    using Reply = NativeState;
    std::string host;
    uint16_t port = 0;
};

/// Whether every native host's HCA that has power has been started since its last reset.
struct AreHcasStarted {
    using Reply = bool;
};

/// Stops a native host's HCA, as a fatal error of its PCIe link does.
struct FailHca {
    using Reply = Done;
    uint32_t node = 0;
};

struct SetPower {
    using Reply = Done;
    std::vector<uint32_t> nodes;
    bool on = false;
    bool ignores_faults = false; ///< otherwise it is refused if a fault has taken a node's power
};

/// Whether the OpenSM at that port has given up on its routing engine. Only its own supervisor can
/// tell, so the fabric keeps that for every rank.
struct NoteFallback {
    using Reply = Done;
    PortId manager;
    std::optional<std::string> warning;
};

struct GetFallbacks {
    using Reply = std::map<PortId, std::string>;
};

/// Clears faults and traffic, plugs in every cable, enables every port and powers every node.
struct Restore {
    using Reply = Done;
};

struct Cabling {
    std::vector<fabric::Topology::Node> nodes;
    std::vector<fabric::Topology::Cable> cables;
};

struct ReadTopology {
    using Reply = Cabling;
};

struct Standing {
    Cabling cabling;  ///< with the LIDs that the ports have now, and the rates that they allow
    SavedState state; ///< of cables, faults and traffic; hidden faults are in plain words
    std::vector<uint32_t> powerless; ///< the nodes that have no power, and no fault to explain it
};

struct ReadStanding {
    using Reply = Standing;
};

/// Brings about the state's `pulled`, `disabled`, `untrained` and `counters`.
struct RestoreLinks {
    using Reply = Done;
    SavedState state;
};

struct SubnetState {
    std::optional<api::PortStatus> unready; ///< a port that an SM can reach, up but not yet Active
    api::Text unswept;                      ///< a switch whose links have changed since a sweep
    uint64_t sweep_steps = 0;
    link::Time quiet{}; ///< time since the last sweep step

    // These need a scan of every port, so they are left unset while a port is unready.
    bool has_manager = true;
    std::vector<PortId> asking_ports; ///< of this rank, to query each master SM from
    uint64_t inactive_ports = 0;
    std::optional<api::PortStatus> first_inactive;
};

struct GetSubnetState {
    using Reply = SubnetState;
    bool in_full = false; ///< fill in every field even if a port is unready
};

/// A subnet that has a master SM.
struct Subnet {
    PortId asking_port;
    std::vector<PortId> members; ///< the hosts' ports, and port 0 of each switch
};

struct GetSubnets {
    using Reply = std::vector<Subnet>;
};

struct ChosenHca {
    std::string name;
    PortId port;
    bool is_ethernet = false;
    Lid lid{};
};

/// Resolves names to the HCAs of a pattern or a workload. If they are fewer than `least_named`,
/// with host lists expanded, every other HCA that is Active and has no VM is appended.
struct ChooseHcas {
    using Reply = std::vector<ChosenHca>;
    std::string pattern;
    api::Texts names;
    uint32_t least_named = 1;
};

struct StartFlows {
    using Reply = api::Job;
    api::StartTraffic wanted;
    std::vector<uint32_t> hcas;
    hosts::PathSls sls;
};

struct CountRunningFlows {
    using Reply = uint64_t;
    unsigned job = 0;
};

struct TraceStarted {
    unsigned id = 0;
    std::string from;
    std::string to;
    PKey pkey{}; ///< a partition that the two ports share, if a message is to be sent
};

struct StartTrace {
    using Reply = TraceStarted;
    api::Trace wanted;
};

/// The reply is nullopt until the trace is over or `now` is set. A reported trace is forgotten.
struct ReportTrace {
    using Reply = std::optional<api::TracedMessage>;
    unsigned id = 0;
    bool now = false;
};

/// The reply counts the outages, of which the first is that of no fault.
struct ForeseeOutages {
    using Reply = uint64_t;
    std::vector<api::ScenarioEntry> scenario;
};

/// Keeps the routes for the outage that was shown last, and shows the next.
struct ShowOutage {
    using Reply = Done;
    uint64_t index = 0;
};

/// The reply says why the quick mode cannot be used, if it was asked for.
struct StartSimulation {
    using Reply = std::string;
    api::Simulate wanted;
    std::vector<workload::Job> jobs;
    std::vector<uint32_t> hcas;
    hosts::PathSls sls;
};

struct SimulationProgress {
    bool goes_on = false;
    double time_us = 0;
    uint64_t operations = 0;
    uint64_t ended = 0;
    uint64_t packet_hops = 0; ///< once it has ended
};

/// Writes to the attached file.
struct WriteTimeline {
    using Reply = Done;
};

/// Runs the simulation for 100 ms of real time.
struct AdvanceSimulation {
    using Reply = SimulationProgress;
};

struct ReportSimulation {
    using Reply = api::SimulationResult;
};

} // namespace weft::daemon
