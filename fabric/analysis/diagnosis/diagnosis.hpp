// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Names what is wrong with a fabric, and where, as an operator would: from two readings of its
// counters, its forwarding tables, and what its subnet managers say of themselves.
#pragma once

#include "routes/routes.hpp"
#include "telemetry/reading.hpp"

namespace weft::telemetry {

/// A port that has IsSM set, and its answer to SMInfo.
struct Manager {
    enum State : uint8_t { inactive, discovering, standby, master, silent };

    PortId port; ///< 0 of a switch
    State state = silent;
    unsigned priority = 0;
    std::string fallback; ///< what its log says, if it has given up on its routing engine
};

struct DiagnosisInput {
    Reading before;
    Reading after;
    fabric::Routes routes;
    std::vector<std::string> credit_loop; ///< as fabric::assess() finds it in `routes`
    std::vector<Manager> managers;
};

struct Finding {
    std::string_view kind;
    std::string place; ///< a port's name, or a node's
    std::string message;
    std::vector<std::string> related; ///< other places that have a part in it
};

using Findings = std::vector<Finding>;

/// Causes come before what may be their effects.
Findings diagnose(const DiagnosisInput& input);

/// What the evidence says nothing of, in sentences.
std::vector<std::string> find_unchecked(const DiagnosisInput& input);

/// A link that is down, or has been, may be flapping, which only a longer look can tell.
bool may_be_flapping(const Reading& reading);

/// Where to ask for SMInfo.
std::vector<PortId> manager_ports(const Reading& reading);
/// A switch's manager goes by the switch's name.
std::string name_of_manager(const Reading& reading, PortId port);

} // namespace weft::telemetry
