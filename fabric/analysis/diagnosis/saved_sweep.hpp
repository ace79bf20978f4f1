// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Makes a diagnosis's input from what an operator has saved of a real fabric.
#pragma once

#include "diagnosis/diagnosis.hpp"

namespace weft::telemetry {

/// The output of ibqueryerrors or of perfquery, with any options, and of any number of runs. It may
/// also hold a topology, as from iblinkinfo, which then says which links were up, and how fast.
struct SavedSweep {
    std::string name;
    std::string text;
};

/// There are up to two sweeps, the earlier first. Throws std::invalid_argument.
DiagnosisInput read_saved_sweeps(fabric::Topology topology, std::span<const SavedSweep> sweeps);

} // namespace weft::telemetry
