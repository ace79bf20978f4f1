// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/reports.hpp"

#include "api/json.hpp"
#include "telemetry/partitions.hpp"
#include "topology/parse.hpp"

#include <boost/container_hash/hash.hpp>
#include <cmath>

namespace weft::lab {
namespace {

using telemetry::Change;
using telemetry::PortReading;
using telemetry::Reading;

/// The `rows` ports that score highest, leaving out any that score zero.
template <class Score>
std::vector<api::RankedPort> rank_ports(const Reading& reading, const std::vector<Change>& changes,
                                        size_t rows, Score score) {
    using Value = std::invoke_result_t<Score, const Change&>;
    std::vector<std::pair<Value, const Change*>> ranked;
    for (const Change& change : changes) {
        if (const Value value = score(change); value != Value{}) {
            ranked.emplace_back(value, &change);
        }
    }
    std::ranges::stable_sort(ranked, std::greater{}, &decltype(ranked)::value_type::first);
    std::vector<api::RankedPort> ports;
    for (const auto& [value, change] : std::span{ranked}.first(std::min(rows, ranked.size()))) {
        const PortReading& port = change->after;
        ports.push_back({reading.name_of(port.end),
                         reading.name_of(port.peer),
                         reading.nodes[port.end.node].description,
                         api::PortState{raw(port.state)},
                         {change->transmit_bits(), change->receive_bits(), change->waiting(),
                          change->errors()}});
    }
    return ports;
}

} // namespace

std::string revision_of(const Reading& reading) {
    size_t hash = 0;
    for (const fabric::NodeInfo& node : reading.nodes) {
        boost::hash_combine(hash, std::tie(node.description, node.guid));
    }
    for (const PortReading& port : reading.ports) {
        boost::hash_combine(hash, std::tuple{port.end.port, port.pkeys, port.peer.node,
                                             port.peer.port, port.state, port.lid,
                                             port.active.speeds, port.active.widths});
    }
    return weft::format("{:016x}", hash);
}

api::Map map_of(const Reading& reading, const std::vector<unsigned>& tiers) {
    api::Map map{revision_of(reading)};
    for (const fabric::NodeInfo& node : reading.nodes) {
        map.nodes.push_back({node, tiers.at(map.nodes.size())});
    }
    for (const PortReading& port : reading.ports) {
        api::MapNode& node = map.nodes[port.end.node];
        if (port.lid != Lid::none && (node.lids.empty() || !node.base.is_switch())) {
            node.lids.push_back(raw(port.lid));
        }
        if (port.end < port.peer) {
            map.links.push_back({{port.end.node, port.end.port},
                                 {port.peer.node, port.peer.port},
                                 api::PortState{raw(port.state)},
                                 port.is_up() ? fabric::to_string(port.active) : api::Text{},
                                 port.is_ethernet});
        }
    }
    return map;
}

api::Partitions partitions_of(const Reading& reading) {
    const auto names_of = [&](const std::vector<fabric::PortId>& ports) {
        api::Texts names(ports.size());
        std::ranges::transform(ports, names.begin(),
                               [&](fabric::PortId port) { return reading.name_of(port); });
        return names;
    };
    api::Partitions all;
    for (const auto& [number, partition] : find_partitions(reading)) {
        all.partitions.push_back({number, names_of(partition.full), names_of(partition.limited)});
    }
    return all;
}

api::Top top_between(const Reading& before, const Reading& after, size_t rows) {
    const std::vector<Change> changes = changes_between(before, after);
    api::Top top{changes.size()};
    for (const Change& change : changes) {
        top.bits_per_second += after.is_on_switch(change.after.end) ? 0 : change.transmit_bits();
        top.active_ports += change.after.state == link::PortState::active ? 1 : 0;
    }
    top.busiest = rank_ports(after, changes, rows,
                             [](const Change& change) { return change.transmit_bits(); });
    top.sickest = rank_ports(after, changes, rows, [](const Change& change) {
        return std::tuple{change.errors(), change.after.state != link::PortState::active,
                          std::round(100 * change.waiting())};
    });
    return top;
}

api::Diagnosis diagnosis_of(const telemetry::DiagnosisInput& input) {
    api::Diagnosis diagnosis{.findings = diagnose(input), .unchecked = find_unchecked(input)};
    for (const telemetry::SubnetManager& manager : input.managers) {
        diagnosis.subnet_managers.push_back({name_of_manager(input.after, manager.port),
                                             api::SmState{manager.state}, manager.priority});
    }
    diagnosis.healthy = diagnosis.findings.empty();
    return diagnosis;
}

Sample sample_between(const Reading& before, const Reading& after) {
    const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
    api::Activity activity{
        rounded(telemetry::Seconds{std::chrono::system_clock::now().time_since_epoch()}.count())};
    for (const Change& change : changes_between(before, after)) {
        if (change.before.counters != change.after.counters) {
            activity.ports.emplace_back(change.after.end.node, change.after.end.port,
                                        std::round(change.transmit_bits()),
                                        std::round(change.receive_bits()),
                                        rounded(change.waiting()), rounded(change.errors()));
        }
    }
    std::string json = api::to_body(activity);
    return {revision_of(after), std::move(activity), std::move(json)};
}

} // namespace weft::lab
