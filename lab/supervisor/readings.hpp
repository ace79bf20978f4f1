// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Readings of a running lab's ports, and the rest of what a diagnosis goes by.
#pragma once

#include "api/lab.hpp"
#include "diagnosis/diagnosis.hpp"

namespace weft::lab {

telemetry::Reading read_fabric(const Lab& lab);

/// Watches the counters for `time`. By default that is two seconds, or seven if a link may be
/// flapping.
telemetry::DiagnosisInput gather_diagnosis_input(const Lab& lab, std::optional<link::Time> time);

} // namespace weft::lab
