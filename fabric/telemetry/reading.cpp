// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/reading.hpp"

#include <format>

namespace weft::telemetry {
namespace {

NodeReading::Text as_text(std::string_view text) {
    NodeReading::Text result{};
    text.copy(result.data(), result.size() - 1);
    return result;
}

PortReading read_port(fabric::Fabric& fabric, PortId end, PortId peer) {
    management::Node& node = fabric.node(end.node);
    link::Port& port = node.port(end.port);
    const management::EndPort& behind = node.end_port(end.port);
    const auto* filtering = fabric.node_as<switching::Switch>(end.node);
    PortReading reading{.end = end,
                        .peer = peer,
                        .time = fabric.scheduler().now(),
                        .running_time = fabric.scheduler().running_time(),
                        .state = port.state(),
                        .is_ethernet = port.is_ethernet(),
                        .supported = port.supported(),
                        .active = port.active(),
                        .lid = behind.lid,
                        .manager_lid = behind.sm_lid,
                        .has_manager = (behind.capabilities & wire::is_sm) != 0,
                        .pkey_violations = behind.pkey_violations,
                        .checks_pkeys = !node.is_switch() || port.settings.checks_inbound ||
                                        port.settings.checks_outbound,
                        .pkeys = filtering != nullptr ? filtering->filter(end.port).pkeys()
                                                      : behind.pkeys,
                        .counters = port.current_counters()};
    for (unsigned vl = 0; vl < link::data_vls; ++vl) {
        reading.queued += port.queued(vl);
        reading.blocks_in_use += port.blocks_in_use(vl);
        reading.starved_vls |= port.queued(vl) != 0 ? 1U << vl & ~port.arbiter.served() : 0;
    }
    reading.packets_arrived = fabric.port(peer).counters.receive_packets;
    reading.words_arrived = fabric.port(peer).counters.receive_words;
    return reading;
}

} // namespace

Reading Reading::of(fabric::Fabric& fabric) {
    Reading reading;
    for (uint32_t node = 0; node < fabric.topology().nodes().size(); ++node) {
        reading.add(fabric, node);
    }
    return reading;
}

void Reading::add(fabric::Fabric& fabric, uint32_t node) {
    const management::Node& live = fabric.node(node);
    nodes.push_back({live.identity().guid, live.type(), as_text(fabric.topology().name_of(node)),
                     as_text(live.identity().description),
                     fabric.topology().nodes()[node].link.is_plain_nic,
                     fabric.topology().nodes()[node].is_aggregation_node()});
    for (PortId end{node, 1}; end.port <= live.port_count(); ++end.port) {
        if (const fabric::Topology::Cable* cable = fabric.topology().cable_at(end)) {
            ports.push_back(read_port(fabric, end, cable->other(end)));
        }
    }
}

const PortReading* Reading::find(PortId end) const {
    const auto found = std::ranges::lower_bound(ports, end, {}, &PortReading::end);
    return found != ports.end() && found->end == end ? &*found : nullptr;
}

std::span<const PortReading> Reading::ports_of(uint32_t node) const {
    return std::ranges::equal_range(ports, node, {},
                                    [](const PortReading& port) { return port.end.node; });
}

std::string Reading::name_of(PortId end) const {
    return std::format("{}:{}", name_of(end.node), end.port);
}

double Change::errors() const {
    double sum = 0;
    for (const auto counter : error_counters) {
        sum += rate(counter);
    }
    return sum;
}

std::vector<Change> changes_between(const Reading& before, const Reading& after) {
    std::vector<Change> changes;
    changes.reserve(after.ports.size());
    auto old = before.ports.begin();
    for (const PortReading& port : after.ports) {
        while (old != before.ports.end() && old->end < port.end) {
            ++old;
        }
        changes.push_back({old != before.ports.end() && old->end == port.end ? *old : port, port});
    }
    return changes;
}

std::string describe_bit_rate(double bits_per_second) {
    constexpr std::array prefixes{"", "k", "M", "G", "T"};
    size_t power = 0;
    for (; bits_per_second >= 999.5 && power + 1 < prefixes.size(); ++power) {
        bits_per_second /= 1000;
    }
    return std::format("{:.3g} {}b/s", bits_per_second, prefixes[power]);
}

} // namespace weft::telemetry
