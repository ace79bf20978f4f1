// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The operations that handlers in other files build on.
#pragma once

#include "supervisor/call.hpp"

namespace weft::lab {

// In traffic_handlers.cpp.
Task<api::Job> start_traffic(Call& call, api::StartTraffic request);

// In node_handlers.cpp.
Task<api::Outcome> stop_nodes(Call& call, api::StopNodes request);
Task<api::Outcome> unplug_hcas(Call& call, api::UnplugHcas request);

/// In sm_handlers.cpp. Has the lab's OpenSMs put the dump's tables in the switches, and keep them
/// until release_tables(). They then route on from there. An engine that would not keep them is
/// not given them.
Task<> hold_tables(Call& call, std::string dump);
Task<> release_tables(Call& call);

/// In saving_handlers.cpp. Brings about the plan's saved state, in a lab that is ready.
Task<> restore_state(Call& call);

} // namespace weft::lab
