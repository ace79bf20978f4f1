// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds two ports that have one LID in a subnet, or one GUID anywhere.
#include "diagnosis/examination.hpp"

#include <map>

namespace weft::telemetry {
namespace {

/// The finding names the port that is likelier to be at fault: an HCA's, and the later to train.
void report_duplicate(Examination& examination, std::string kind, const std::string& address,
                      const PortReading* one, const PortReading* other) {
    const Reading& now = examination.now;
    const auto suspicion = [&](const PortReading* port) {
        return std::pair{!now.is_on_switch(port->end), port->counters.link_downs};
    };
    const auto name_of = [&](const PortReading* port) {
        return now.is_on_switch(port->end) ? now.name_of(port->end.node) : now.name_of(port->end);
    };
    if (suspicion(one) < suspicion(other)) {
        std::swap(one, other);
    }
    examination.findings.push_back(
        {std::move(kind),
         name_of(one),
         weft::format("it has the {}, and so has {}", address, name_of(other)),
         {name_of(other)}});
}

} // namespace

void examine_addresses(Examination& examination) {
    std::unordered_map<Guid, const PortReading*> by_guid;
    std::map<std::pair<uint32_t, unsigned>, const PortReading*> by_lid; // in each subnet
    std::optional<uint32_t> last_switch;
    for (const PortReading& port : examination.now.ports) {
        if (!port.is_up() || port.is_ethernet || port.end.node == last_switch) {
            continue;
        }
        if (examination.now.is_on_switch(port.end)) {
            last_switch = port.end.node;
        }
        // A manager gives both the same LID, which is then no finding of its own.
        if (const auto [known, is_new] = by_guid.try_emplace(port.guid, &port); !is_new) {
            report_duplicate(examination, "duplicate-guid", "GUID " + fabric::to_string(port.guid),
                             &port, known->second);
            continue;
        }
        const uint32_t subnet = examination.joined[examination.position_of(port)];
        for (unsigned lid = raw(port.lid);
             port.lid != Lid::none && lid < raw(port.lid) + (1U << port.lmc); ++lid) {
            if (const auto [known, is_new] = by_lid.try_emplace({subnet, lid}, &port); !is_new) {
                report_duplicate(examination, "duplicate-lid", weft::format("LID {}", lid), &port,
                                 known->second);
                break;
            }
        }
    }
}

} // namespace weft::telemetry
