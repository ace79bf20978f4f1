// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Operations on routes, message traces, partitions and reduction trees.
#pragma once

#include "api/route.hpp"

namespace weft::api {

struct Hop {
    std::string from;
    Text to; ///< none if its cable has been removed
};

struct Way {
    std::string from;
    std::string to;
    uint16_t lid = 0;
    bool arrives = false;
    bool adaptive = false;
    std::vector<Hop> hops;
};

struct GetRoute {
    static constexpr Route route{"GET", "route",
                                 "The way from one host to another, by the forwarding tables"};
    using Reply = Way;
    std::string from;
    std::string to;
};

struct GetRoutes {
    static constexpr Route route{
        "GET", "routes",
        R"(The links, LIDs, partitions and forwarding tables, as "weft routes save" writes them)",
        "text/plain"};
    using Reply = std::string;
    bool dump = false;
};

struct AdaptiveRouting {
    std::vector<unsigned> service_levels;
};

struct SetAdaptiveRouting {
    static constexpr Route route{
        "POST", "routes/adaptive",
        "Set the SLs that are routed adaptively, if they are given, and report them"};
    using Reply = AdaptiveRouting;
    Text levels;
};

struct PacketHeader {
    std::string name;
    std::vector<std::pair<std::string, std::string>> fields;
};

struct TracedHop {
    Hop base;
    int64_t time_ns = 0;
    unsigned retransmission = 0; ///< 0 for the packet's first sending
    std::vector<PacketHeader> headers;
};

struct TracedPacket {
    std::string opcode;
    uint32_t payload_bytes = 0;
    std::vector<TracedHop> hops;
};

struct TracedMessage {
    bool complete = false;
    uint32_t packet_count = 0;
    std::vector<TracedPacket> packets;
};

struct Trace {
    static constexpr Route route{
        "POST", "trace",
        "Follow the next message from one host to another; with send, a size, send one"};
    using Reply = TracedMessage;
    std::string from;
    std::string to;
    Text send;
    std::string timeout = "5s";
};

struct Partition {
    uint16_t pkey = 0;
    Texts full;
    Texts limited;
};

struct Partitions {
    std::vector<Partition> partitions;
};

struct GetPartitions {
    static constexpr Route route{"GET", "partitions",
                                 "The ports that are full and limited members of each partition"};
    using Reply = Partitions;
};

struct ReductionTree {
    std::string job_id;
    uint16_t pkey = 0;
    uint64_t children = 0;
    bool root = false;
};

struct ReducingSwitch {
    std::string name;
    std::vector<ReductionTree> trees;
    uint64_t trees_made = 0;
    uint64_t contributions = 0;
    uint64_t bytes = 0;
    uint64_t reductions = 0;
    uint64_t repeats = 0;
};

struct Reductions {
    std::vector<ReducingSwitch> switches;
};

struct GetReductions {
    static constexpr Route route{"GET", "reductions",
                                 "The switches that have had a reduction tree, and their work"};
    using Reply = Reductions;
};

} // namespace weft::api
