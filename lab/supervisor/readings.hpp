// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Readings of a running lab's ports and routes.
#pragma once

#include "diagnosis/diagnosis.hpp"
#include "supervisor/supervisor.hpp"

namespace weft::lab {

Task<telemetry::Reading> read_fabric(Supervisor& lab);
Task<fabric::Topology> read_topology(Supervisor& lab);
/// With no path SLs.
Task<fabric::Routes> read_routes(Supervisor& lab);

/// Fills in the routes and the credit loop. No table shows a path's SL, by which some routing
/// engines avoid deadlock. So the subnet manager is asked for the SLs if the tables alone have a
/// credit loop, or discard some SL.
Task<telemetry::DiagnosisInput> add_routes(Supervisor& lab, telemetry::DiagnosisInput input);

} // namespace weft::lab
