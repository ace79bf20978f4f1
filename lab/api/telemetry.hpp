// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Operations that watch a fabric, and its events.
#pragma once

#include "api/nodes.hpp"

namespace weft::api {

struct MapNode {
    fabric::NodeInfo base;
    unsigned tier = 0;
    std::vector<uint16_t> lids;
};

struct MapLink {
    std::pair<uint32_t, unsigned> a, b; ///< each a node's index and a port
    PortState state{};
    Text mode;
    bool is_ethernet = false;
};

struct Map {
    std::string revision;
    std::vector<MapNode> nodes;
    std::vector<MapLink> links;
};

struct GetFabric {
    static constexpr Route route{"GET", "fabric", "All the nodes and links, for drawing a map"};
    using Reply = Map;
};

struct RankedPort {
    std::string name;
    std::string peer_name;
    std::string description;
    PortState state{};
    PortRates base;
};

struct Top {
    uint64_t ports = 0;
    uint64_t active_ports = 0;
    double bits_per_second = 0;
    std::vector<RankedPort> busiest, sickest;
};

struct GetTop {
    static constexpr Route route{"GET", "top",
                                 "The busiest and the sickest ports, over an interval"};
    using Reply = Top;
    std::string interval = "1s";
    unsigned rows = 10;
};

using fabric::Finding;

enum class SmState : uint8_t { inactive, discovering, standby, master, silent };

struct FoundManager {
    std::string place;
    SmState state{};
    unsigned priority = 0;
};

struct Diagnosis {
    bool healthy = false;
    std::vector<Finding> findings;
    Texts unchecked;
    std::vector<FoundManager> subnet_managers;
};

struct GetDiagnosis {
    static constexpr Route route{"GET", "diagnosis",
                                 "What is wrong and where, after watching the counters for a time"};
    using Reply = Diagnosis;
    Text time;
};

struct GetMetrics {
    static constexpr Route route{"GET", "metrics", "The ports' states and counters, for Prometheus",
                                 "text/plain; version=0.0.4; charset=utf-8"};
    using Reply = std::string;
};

struct Capture {
    unsigned id = 0;
    uint64_t captured = 0;
    uint64_t dropped = 0;
};

struct StartCapture {
    static constexpr Route route{"POST", "captures",
                                 "Write a port's packets, as a pcap stream, to an attached socket"};
    using Reply = Capture;
    std::string port;
    std::optional<uint64_t> count;
    uint16_t snap_length = UINT16_MAX;
};

struct StopCapture {
    static constexpr Route route{"DELETE", "captures", "End a capture, and count its packets"};
    using Reply = Capture;
    unsigned id = 0;
};

/// In an event stream, the event's name is its `kind`.
struct TimelineEvent {
    static constexpr std::string_view event = "link, trap, sweep, fault or guest";
    uint64_t id = 0;
    double time = 0;
    std::string kind;
    Text place;
    std::string text;
};

struct FabricChanged {
    static constexpr std::string_view event = "fabric";
    std::string revision;
};

struct Activity {
    static constexpr std::string_view event = "activity";
    double time = 0;
    /// A node's index, a port, and its PortRates, for each port that was not idle.
    std::vector<std::tuple<uint32_t, unsigned, double, double, double, double>> ports;
};

struct Timeline {
    std::vector<TimelineEvent> events;
};

struct GetTimeline {
    static constexpr Route route{
        "GET", "timeline",
        "Of the last 4,096 events, those after an id; with wait, a time, wait for one"};
    using Reply = Timeline;
    std::optional<uint64_t> after;
    Text wait;
};

struct GetEvents {
    static constexpr Route route{"GET", "events",
                                 "The timeline's events as they happen, changes of the map, and "
                                 "with activity the ports' rates",
                                 event_stream_type};
    using Reply = std::string;
    std::optional<uint64_t> after;
    bool activity = false;
};

} // namespace weft::api
