// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Diagnoses what is wrong with a fabric, and where, from what an operator would have: two readings
// of its counters, its forwarding tables, and its subnet managers' SMInfo.
#pragma once

#include "routes/routes.hpp"
#include "telemetry/reading.hpp"

namespace weft::telemetry {

/// A port that has IsSM set, and its answer to SMInfo.
struct SubnetManager {
    enum State : uint8_t { inactive, discovering, standby, master, silent };

    PortId port; ///< port 0 if the manager runs on a switch
    State state = silent;
    unsigned priority = 0;
    std::string fallback; ///< the message in its log, if it has abandoned its routing engine
};

struct DiagnosisInput {
    Reading before;
    Reading after;
    fabric::Routes routes;
    std::vector<std::string> credit_loop; ///< as fabric::assess() finds it in `routes`
    std::vector<SubnetManager> managers;
    fabric::Topology topology;
    std::string partitions; ///< the text of OpenSM's partitions.conf
    /// The readings are from saved sweeps, which have only links, LIDs and counters, and no times.
    bool is_saved = false;
    std::vector<fabric::Finding> recabled; ///< where a sweep shows other cables than `topology`
    std::vector<std::string> gaps;         ///< phrases for what else the input lacks
};

using fabric::Finding;

using Findings = std::vector<Finding>;

/// Returns the findings, with causes ahead of their possible effects. Each says what to do next.
Findings diagnose(const DiagnosisInput& input);

/// Describes, in a phrase each, what the diagnosis could not check from this input.
std::vector<std::string> find_unchecked(const DiagnosisInput& input);

/// Whether any link is or has been down. Only a longer observation can tell if it is flapping.
bool may_be_flapping(const Reading& reading);

/// The ports that have IsSM set, and so should be asked for SMInfo.
std::vector<PortId> manager_ports(const Reading& reading);
/// The port's name, or the switch's name for a manager on a switch's port 0.
std::string name_of_manager(const Reading& reading, PortId port);

} // namespace weft::telemetry
