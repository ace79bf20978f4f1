// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Operations that show or change nodes, ports and cables.
#pragma once

#include "api/route.hpp"
#include "topology/topology.hpp"

namespace weft::api {

using Counters = std::map<std::string, uint64_t>;

enum class PortState : uint8_t { Down = 1, Init, Armed, Active };

struct EthernetStatus {
    std::string mac;
    uint64_t pauses_sent = 0;
    uint64_t pauses_received = 0;
    uint64_t paused_ns = 0;
    uint64_t ecn_marks = 0;
    uint64_t buffer_overruns = 0;
};

struct CableStatus {
    bool plugged = false;
    link::Medium medium{};
    double length_m = 0;
    uint32_t mtu = 0;
    std::optional<uint64_t> rate;
};

struct Peer {
    std::string node;
    Guid guid{};
    unsigned port = 0;
    std::string name;
};

struct PortStatus {
    unsigned port = 0;
    std::string name;
    PortState state{};
    std::string physical_state;
    uint16_t lid = 0;
    std::string gid_prefix;
    std::optional<EthernetStatus> ethernet;
    Text width;
    Text speed;
    CableStatus cable;
    Peer peer;
    Counters counters;
    std::optional<Counters> hw_counters; ///< set only for an HCA that has a driver
};

struct NodeStatus {
    fabric::NodeInfo base;
    std::vector<PortStatus> ports; ///< only the cabled ports
    std::optional<Counters> hw_counters;
};

struct Nodes {
    std::vector<NodeStatus> nodes;
    std::optional<uint32_t> next;
};

struct GetNodes {
    static constexpr Route route{
        "GET", "nodes",
        "The named nodes, or else a page of all of them; first is the next of the page before"};
    using Reply = Nodes;
    std::optional<Texts> name;
    std::optional<uint32_t> first;
};

struct QpStatus {
    uint32_t number = 0;
    std::string type;
    std::string state;
    std::optional<unsigned> port;
    uint16_t pkey = 0;
    std::optional<uint16_t> remote_lid;
    std::optional<uint32_t> remote_qp;
};

struct NodeDetails {
    NodeStatus base;
    uint32_t queue_pair_count = 0;
    std::vector<QpStatus> queue_pairs;
};

struct GetNode {
    static constexpr Route route{"GET", "node", "A node, with up to 1,000 of its QPs"};
    using Reply = NodeDetails;
    std::string name;
};

struct VlStatus {
    unsigned lane = 0;
    uint32_t credits = 0;
    uint32_t queued = 0;
};

struct PortRates {
    double transmit_bits_per_second = 0;
    double receive_bits_per_second = 0;
    double waiting = 0;
    double errors_per_second = 0;
};

struct PortSample {
    double time = 0;
    PortRates base;
};

struct PortDetails {
    PortStatus base;
    uint32_t node_index = 0;
    Guid guid{};
    std::vector<VlStatus> lanes;
    Counters perfquery;
    std::vector<PortSample> history;
};

struct GetPort {
    static constexpr Route route{
        "GET", "port",
        "A port, with its VLs, all its counters, and its history while events have had a client"};
    using Reply = PortDetails;
    std::string name;
};

struct Links {
    std::vector<PortStatus> ports;
    Texts enabled;
};

struct GetPorts {
    static constexpr Route route{"GET", "ports", "Those ports, with their counters"};
    using Reply = Links;
    Texts name;
};

struct Place {
    Texts nodes; ///< a host's HCAs, or else one node
    Text port;   ///< if the name is a port's, or its GUID
};

struct GetPlace {
    static constexpr Route route{
        "GET", "place", "What a name, description or GUID stands for, with or without :PORT"};
    using Reply = Place;
    std::string name;
};

struct ClearCounters {
    static constexpr Route route{"DELETE", "counters",
                                 "Clear the counters at both ends of those ports' cables, or all"};
    using Reply = Outcome;
    std::optional<Texts> ports;
};

struct PullCables {
    static constexpr Route route{"POST", "links/down", "Pull cables out"};
    using Reply = Links;
    Texts ports;
};

struct PlugCables {
    static constexpr Route route{"POST", "links/up",
                                 "Plug cables in again, and enable their ports"};
    using Reply = Links;
    Texts ports;
};

struct SetCables {
    static constexpr Route route{"POST", "links/set",
                                 "Change cables, by settings such as width=1x"};
    using Reply = Links;
    Texts ports;
    Texts settings;
};

struct AddCable {
    static constexpr Route route{"POST", "links/add", "Join two free ports"};
    using Reply = Links;
    Texts ports;
    std::optional<Texts> settings;
};

struct RemoveCables {
    static constexpr Route route{"POST", "links/remove",
                                 "Take cables away, which frees their ports"};
    using Reply = Links;
    Texts ports;
};

struct AddNode {
    static constexpr Route route{
        "POST", "nodes", "Add a host, with no VM, or a switch; or a leaf or pod like another"};
    using Reply = Outcome;
    std::string name;
    std::optional<Texts> settings;
    bool switch_ = false;
    std::optional<Texts> cables;
    Text like;        ///< a switch, which is copied with its hosts and its cables
    bool pod = false; ///< copy that switch's whole pod
};

struct StopNodes {
    static constexpr Route route{"POST", "nodes/stop",
                                 "Take their power; a switch forgets its tables, and a VM ends"};
    using Reply = Outcome;
    Texts nodes;
};

struct StartNodes {
    static constexpr Route route{"POST", "nodes/start",
                                 "Give them power again, and wait for their guests"};
    using Reply = Outcome;
    Texts nodes;
};

struct ResetNodes {
    static constexpr Route route{"POST", "nodes/reset", "Stop them and start them"};
    using Reply = Outcome;
    Texts nodes;
};

struct UnplugHcas {
    static constexpr Route route{
        "POST", "nodes/unplug",
        "Take a host's HCAs out, or with HOST/N one of them, while the host runs on"};
    using Reply = Outcome;
    Texts nodes;
};

struct PlugHcas {
    static constexpr Route route{"POST", "nodes/plug", "Put HCAs back"};
    using Reply = Outcome;
    Texts nodes;
};

/// The attached descriptor is weft-rank's socket, which carries the cables to other ranks.
struct JoinRanks {
    static constexpr Route route{"POST", "ranks", "Join this part of a split lab to the others"};
    using Reply = Outcome;
};

} // namespace weft::api
