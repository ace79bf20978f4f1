// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the API makes of readings of the fabric. These only compute, and take long for a large one.
#pragma once

#include "api/routes.hpp"
#include "api/telemetry.hpp"
#include "diagnosis/diagnosis.hpp"

namespace weft::lab {

/// It changes when anything does that the map shows, but for activity.
std::string revision_of(const telemetry::Reading& reading);
/// `tiers` is by node.
api::Map map_of(const telemetry::Reading& reading, const std::vector<unsigned>& tiers);
api::Partitions partitions_of(const telemetry::Reading& reading);
api::Top top_between(const telemetry::Reading& before, const telemetry::Reading& after,
                     size_t rows);
api::Diagnosis diagnosis_of(const telemetry::DiagnosisInput& input);

struct Sample {
    std::string revision;
    api::Activity activity;
    std::string json; ///< of `activity`
};
Sample sample_between(const telemetry::Reading& before, const telemetry::Reading& after);

} // namespace weft::lab
