// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "diagnosis/counter_lines.hpp"

#include "telemetry/counter_names.hpp"
#include "topology/formats/cursor.hpp"

namespace weft::telemetry {
namespace {

using fabric::Cursor;

constexpr unsigned all_ports = 255;

void add_value(CounterLines::Port& port, std::string_view name, Cursor& line) {
    const auto* known = std::ranges::find(port_counters, name, &PortCounter::name);
    if (known != port_counters.end()) {
        port.values.emplace_back(known->counter, line.number("a count", UINT64_MAX));
    }
}

/// After PortXmitDiscards, "ibqueryerrors --details" prints that counter's details under the names
/// of PortRcvErrors' details, and the other way round. Each list is in the order of its attribute.
std::string_view true_name(std::string_view name, std::string_view total) {
    constexpr std::array<std::string_view, 6> of_discards{
        "PortInactiveDiscards", "PortNeighborMTUDiscards", "PortSwLifetimeLimitDiscards",
        "PortSwHOQLifetimeLimitDiscards"};
    constexpr std::array<std::string_view, 6> of_errors{
        "PortLocalPhysicalErrors", "PortMalformedPktErrors", "PortBufferOverrunErrors",
        "PortDLIDMappingErrors",   "PortVLMappingErrors",    "PortLoopingErrors"};
    const auto& right = total == "PortXmitDiscards" ? of_discards : of_errors;
    const auto& wrong = total == "PortXmitDiscards" ? of_errors : of_discards;
    const auto* found = std::ranges::find(wrong, name);
    return found == wrong.end() ? name : right.at(found - wrong.begin());
}

/// `line` starts after "GUID".
void read_query_errors(Cursor line, CounterLines& lines) {
    const Guid guid{line.number("a GUID", UINT64_MAX)};
    line.expect("port");
    if (line.skip("ALL")) {
        return;
    }
    CounterLines::Port& port = lines.ports.emplace_back(guid);
    port.number = line.number("a port's number", all_ports);
    line.expect(":");
    for (std::string_view total; !line.at_end();) {
        line.expect("[");
        const std::string_view name = line.word();
        line.expect("==");
        total = name == "PortXmitDiscards" || name == "PortRcvErrors" ? name : total;
        add_value(port, true_name(name, total), line);
        line.take(line.rest().find(']'));
        line.expect("]");
    }
}

/// `line` starts after "#". Returns whether it is the heading of one port's counters.
bool read_perfquery_heading(Cursor line, CounterLines& lines) {
    line.take(line.rest().find("counters:"));
    if (!line.skip("counters:") || !line.skip("Lid")) {
        return false;
    }
    const auto lid = static_cast<Lid>(line.number("a LID", UINT16_MAX));
    line.take(line.rest().find("port")); // there may be a GID
    line.expect("port");
    const auto number = static_cast<unsigned>(line.number("a port's number", all_ports));
    if (number != all_ports) {
        lines.ports.push_back({.lid = lid, .number = number});
    }
    return number != all_ports;
}

} // namespace

CounterLines CounterLines::read(const std::string& name, std::string_view text) {
    CounterLines lines;
    bool is_under_heading = false;
    bool is_of_data = false;
    for (unsigned number = 1; !text.empty(); ++number) {
        try {
            Cursor line = fabric::take_line(text);
            if (line.skip("##")) {
                if (line.skip("Summary:") && !std::exchange(is_of_data, false)) {
                    lines.is_whole = lines.has_errors = true;
                }
                if (line.at_digit() && line.rest().find("PMA query") != std::string::npos) {
                    lines.failed_queries += line.number("a count", UINT32_MAX);
                }
            } else if (line.skip("#")) {
                is_under_heading = read_perfquery_heading(line, lines);
                lines.has_errors |= is_under_heading;
            } else if (line.skip("Data")) {
                is_of_data |= line.skip("Counters");
            } else if (line.skip("GUID") && line.rest().starts_with("0x")) {
                is_under_heading = false;
                lines.has_errors |= !is_of_data;
                read_query_errors(line, lines);
            } else if (const std::string_view key = line.take(line.rest().find(":."));
                       is_under_heading && line.skip(":")) {
                line.take(line.rest().find_first_not_of('.'));
                add_value(lines.ports.back(), key, line);
            }
        } catch (const std::invalid_argument& error) {
            refuse("{}:{}: {}", name, number, error.what());
        }
    }
    return lines;
}

} // namespace weft::telemetry
