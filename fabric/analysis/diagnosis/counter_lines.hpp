// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Parses ports' counters, as ibqueryerrors prints them:
//
//     GUID 0x2c90200001234 port 10: [SymbolErrorCounter == 7] [PortRcvData == 2592 (10.125KB)]
//
// and as perfquery does:
//
//     # Port counters: Lid 2 port 10 (CapMask: 0x1300)
//     SymbolErrorCounter:..............7
#pragma once

#include "link/counters.hpp"
#include "wire/types.hpp"

#include <string>
#include <vector>

namespace weft::telemetry {

struct CounterLines {
    struct Port {
        Guid guid{}; ///< 0 if it is known by its LID
        Lid lid{};
        unsigned number = 0;
        std::vector<std::pair<link::Counter, uint64_t>> values;
    };

    std::vector<Port> ports;
    bool is_whole = false; ///< ibqueryerrors has ended, so the ports that it left out had no errors
    bool has_errors = false; ///< it has more than "ibqueryerrors --counters" prints
    uint64_t failed_queries = 0;

    /// Skips any other line. Throws std::invalid_argument, with the line.
    static CounterLines read(const std::string& name, std::string_view text);
};

} // namespace weft::telemetry
