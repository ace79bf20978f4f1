// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/reading.hpp"

#include "base/format.hpp"

namespace weft::telemetry {

const PortReading* Reading::find(PortId end) const {
    const auto found = std::ranges::lower_bound(ports, end, {}, &PortReading::end);
    return found != ports.end() && found->end == end ? &*found : nullptr;
}

std::span<const PortReading> Reading::ports_of(uint32_t node) const {
    return std::ranges::equal_range(ports, node, {},
                                    [](const PortReading& port) { return port.end.node; });
}

std::string Reading::name_of(PortId end) const {
    return weft::format("{}:{}", name_of(end.node), end.port);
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

} // namespace weft::telemetry
