// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/partitions.hpp"

namespace weft::telemetry {

std::map<uint16_t, Partition> find_partitions(const Reading& reading) {
    std::map<uint16_t, Partition> partitions;
    for (const PortReading& port : reading.ports) {
        if (!reading.is_on_host(port.end) || port.is_ethernet) {
            continue;
        }
        for (const PKey pkey : port.pkeys) {
            const uint16_t number = partition_of(pkey);
            if (number == 0) {
                continue;
            }
            const bool is_full = std::ranges::count(port.pkeys, as_full(pkey)) != 0;
            std::vector<PortId>& members =
                is_full ? partitions[number].full : partitions[number].limited;
            if (members.empty() || members.back() != port.end) {
                members.push_back(port.end);
            }
        }
    }
    return partitions;
}

} // namespace weft::telemetry
