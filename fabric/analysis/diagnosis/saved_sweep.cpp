// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "diagnosis/saved_sweep.hpp"

#include "base/refusal.hpp"
#include "diagnosis/counter_lines.hpp"
#include "topology/difference.hpp"
#include "topology/formats/read.hpp"
#include "topology/matching.hpp"

#include <set>

namespace weft::telemetry {
namespace {

using fabric::Topology;

/// With every link up, and no counters.
Reading reading_of(const Topology& topology) {
    Reading reading;
    for (uint32_t index = 0; const Topology::Node& node : topology.nodes()) {
        reading.nodes.push_back(topology.info_of(index));
        for (const auto& [end, peer] : topology.links_of(index++)) {
            const management::Address& address = node.address(end.port);
            reading.ports.push_back({.end = end,
                                     .peer = peer,
                                     .state = link::PortState::active,
                                     .is_ethernet = topology.is_ethernet(end),
                                     .supported = node.rates,
                                     .active = topology.rate_of(*topology.cable_at(end)),
                                     .guid = address.guid,
                                     .lid = address.lid,
                                     .lmc = address.lmc});
        }
    }
    return reading;
}

/// A cable is up if the sweep has a link at either of its ends. Returns false if the sweep is of
/// only some of the switches, and then takes every cable to be up.
bool take_links(Reading& reading, const Topology& topology, const Topology& seen) {
    const fabric::Matching matching{topology, seen};
    const auto in_sweep = [&](PortId end) -> std::optional<PortId> {
        const Topology::Node& node = topology.nodes()[end.node];
        const auto index = node.is_aggregation_node() ? seen.owner_of(node.address(end.port).guid)
                                                      : matching.in_found(end.node);
        return index && end.port <= seen.nodes()[*index].ports
                   ? std::optional{PortId{*index, end.port}}
                   : std::nullopt;
    };
    const bool is_whole = std::ranges::none_of(reading.ports, [&](const PortReading& port) {
        const std::optional<PortId> near = in_sweep(port.end);
        const Topology::Node& peer = topology.nodes()[port.peer.node];
        return near && seen.cable_at(*near) != nullptr && peer.is_switch() &&
               !seen.owner_of(peer.identity.guid);
    });
    for (PortReading& port : reading.ports) {
        const std::optional<PortId> near = in_sweep(port.end);
        const std::optional<PortId> far = in_sweep(port.peer);
        const Topology::Cable* cable = near ? seen.cable_at(*near) : nullptr;
        if (near && cable != nullptr) {
            const Topology::Node& node = seen.nodes()[near->node];
            port.active = seen.rate_of(*cable);
            port.supported = port.supported | node.rates;
            port.lid = node.address(near->port).lid;
        } else if (is_whole && (!far || seen.cable_at(*far) == nullptr)) {
            port.state = link::PortState::down;
        }
    }
    return is_whole;
}

/// Returns how many of the sweep's ports the topology lacks.
size_t take_counters(Reading& reading, const Topology& topology, const CounterLines& lines) {
    std::unordered_map<Lid, uint32_t> by_lid;
    for (const PortReading& port : reading.ports) {
        by_lid.try_emplace(port.lid, port.end.node);
    }
    size_t strangers = 0;
    for (const auto& [guid, lid, number, values] : lines.ports) {
        // An older HCA's node GUID, which --counters prints, is its port's less the port's number.
        std::optional<uint32_t> node = topology.owner_of(guid);
        node = node ? node : topology.owner_of(Guid{raw(guid) + number});
        if (guid == Guid{}) {
            node = by_lid.contains(lid) ? std::optional{by_lid[lid]} : std::nullopt;
        }
        strangers += node ? 0 : 1;
        const PortReading* found = node ? reading.find({*node, number}) : nullptr;
        for (const auto& [counter, value] : values) {
            // Data counters of 32 bits fill within seconds, and then tell nothing.
            if (found != nullptr &&
                (value != UINT32_MAX || counter != &link::Counters::receive_words)) {
                uint64_t& kept = reading.ports[found - reading.ports.data()].counters.*counter;
                kept = std::max(kept, value);
            }
        }
    }
    return strangers;
}

/// The two ends of a link are not read at one moment, so their totals cannot be compared. A tick of
/// PortXmitWait differs from one device to the next.
void leave_out_the_unknown(Reading& reading) {
    for (PortReading& port : reading.ports) {
        link::Counters& counters = port.counters;
        port.packets_arrived = counters.transmit_packets;
        port.words_arrived = counters.transmit_words;
        counters.transmit_wait = 0;
        counters.damaged =
            counters.receive_errors - std::min(counters.malformed, counters.receive_errors);
    }
}

Reading read_sweep(const Topology& topology, const SavedSweep& sweep, Findings& recabled,
                   std::set<std::string>& gaps) {
    const auto include = [](const std::string&) -> std::string {
        refuse("a sweep includes no files");
    };
    const Topology seen =
        fabric::read_topology(sweep.name, sweep.text, include,
                              {.allows_duplicate_lids = true, .may_be_empty = true})
            .topology;
    const CounterLines lines = CounterLines::read(sweep.name, sweep.text);
    if (seen.nodes().empty() && lines.ports.empty() && !lines.is_whole) {
        refuse(R"({} has nothing that "ibqueryerrors", "perfquery" or "iblinkinfo" prints)",
               sweep.name);
    }
    Reading reading = reading_of(topology);
    if (seen.nodes().empty()) {
        gaps.insert(R"(which links were up, since a sweep has nothing from "iblinkinfo")");
    } else if (!take_links(reading, topology, seen)) {
        gaps.insert(weft::format("which links were up, since {} leaves out switches", sweep.name));
    } else {
        recabled = differences_between(topology, seen);
        std::erase_if(recabled, [](const Finding& each) {
            return each.kind != "swapped" && each.kind != "wrong-port";
        });
    }
    if (const size_t strangers = take_counters(reading, topology, lines); strangers != 0) {
        if (strangers == lines.ports.size()) {
            refuse("none of the ports in {} is in the topology; is it of another fabric?",
                   sweep.name);
        }
        gaps.insert(weft::format("{} ports of {} that the topology lacks", strangers, sweep.name));
    }
    if (lines.failed_queries != 0) {
        gaps.insert(weft::format("the ports that gave no answer to {} queries in {}",
                                 lines.failed_queries, sweep.name));
    }
    if (!lines.has_errors) {
        gaps.insert(weft::format("errors, since {} has no error counters", sweep.name));
    } else if (!lines.is_whole) {
        gaps.insert(weft::format("the counters of any port that {} does not list", sweep.name));
    }
    leave_out_the_unknown(reading);
    return reading;
}

} // namespace

DiagnosisInput read_saved_sweeps(Topology topology, std::span<const SavedSweep> sweeps) {
    DiagnosisInput input{.is_saved = true};
    std::set<std::string> gaps;
    if (sweeps.empty()) {
        gaps.emplace("errors, since no sweep was named after the topology");
        input.after = reading_of(topology);
    } else {
        input.after = read_sweep(topology, sweeps.back(), input.recabled, gaps);
    }
    Findings outdated;
    input.before =
        sweeps.size() > 1 ? read_sweep(topology, sweeps.front(), outdated, gaps) : input.after;
    if (sweeps.size() == 1) {
        gaps.emplace("whether errors are still growing, which takes a second sweep");
    }
    input.topology = std::move(topology);
    input.gaps.assign(gaps.begin(), gaps.end());
    return input;
}

} // namespace weft::telemetry
