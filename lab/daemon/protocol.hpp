// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the supervisor and the fabric's process, weft-fabric, say to each other over their socket.
//
// Each Message goes as base/archive.hpp packs it, after its length as a uint32_t. The supervisor
// sends requests: the structs below, or operations of the API that the fabric answers by itself.
// The fabric sends a reply to each, and events.
#pragma once

#include "api/json.hpp"
#include "api/routes.hpp"
#include "api/telemetry.hpp"
#include "api/traffic.hpp"
#include "base/archive.hpp"
#include "base/failure.hpp"
#include "daemon/fabric_plan.hpp"
#include "faults/fault.hpp"
#include "routes/routes.hpp"
#include "simulator/demand.hpp"
#include "telemetry/reading.hpp"

namespace weft::daemon {

using fabric::PortId;

struct Message {
    uint64_t id = 0;  ///< of a request, and of its reply; 0 for an event
    std::string name; ///< a struct's name_of_type(), or an operation's method and path
    std::string
        body; ///< that struct, packed; or the operation's api::Parameters, and then its JSON
    std::optional<Status> failure; ///< if there is one, the body says why

    [[nodiscard]] std::string frame() const {
        const std::string bytes = pack(*this);
        return pack(static_cast<uint32_t>(bytes.size())) + bytes;
    }
};

template <class T> std::string name_of_type() { return typeid(T).name(); }

// The events. api::TimelineEvent is one too, and gets its id from the supervisor.

/// The first, when all its sockets listen.
struct Hello {
    std::string openapi; ///< of the operations that it answers by itself
};

/// So that the supervisor can do its part in a fault.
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

/// Unless it `must_be_host`, it must be in this part of a split lab.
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

struct SetPower {
    using Reply = Done;
    std::vector<uint32_t> nodes;
    bool on = false;
};

/// Clears faults and traffic, plugs in every cable, enables every port and powers every node.
struct Restore {
    using Reply = Done;
};

struct ClearCounters {
    using Reply = Done;
};

struct SubnetState {
    std::optional<api::PortStatus> unready; ///< in a manager's reach, up, and not yet Active
    api::Text unswept;                      ///< a switch whose links have changed since a sweep
    uint64_t sweep_steps = 0;
    link::Time quiet{}; ///< since the last of those

    // These take a look at every port, so they are left out while one is unready.
    bool has_manager = true;
    std::vector<PortId> asking_ports; ///< one for each master
    uint64_t inactive_ports = 0;
    std::optional<api::PortStatus> first_inactive;
};

struct GetSubnetState {
    using Reply = SubnetState;
    bool in_full = false; ///< even if a port is unready
};

/// One that has a master.
struct Subnet {
    PortId asking_port;
    std::vector<PortId> members; ///< the hosts' ports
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

/// The HCAs that the names stand for in a pattern or a workload. With `adds_all`, every other
/// follows that is Active and has no VM.
struct ChooseHcas {
    using Reply = std::vector<ChosenHca>;
    std::string pattern;
    api::Texts names;
    bool adds_all = false;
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
    PKey pkey{}; ///< in which the two may talk, if a message is to be sent
};

struct StartTrace {
    using Reply = TraceStarted;
    api::Trace wanted;
};

/// Nothing until it is over or is wanted `now`, and then only once.
struct ReportTrace {
    using Reply = std::optional<api::TracedMessage>;
    unsigned id = 0;
    bool now = false;
};

struct StartSimulation {
    using Reply = Done;
    api::Simulate wanted;
    simulator::Demand demand;
    std::vector<uint32_t> hcas;
    hosts::PathSls sls;
};

struct SimulationProgress {
    bool goes_on = false;
    double time_us = 0;
    uint64_t tasks = 0;
    uint64_t ended = 0;
};

/// By a tenth of a second of real time.
struct AdvanceSimulation {
    using Reply = SimulationProgress;
};

struct ReportSimulation {
    using Reply = api::SimulationResult;
};

} // namespace weft::daemon
