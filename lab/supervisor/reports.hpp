// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Turns readings of the fabric into API replies. These do no I/O, but are slow for a large fabric.
#pragma once

#include "api/routes.hpp"
#include "api/telemetry.hpp"
#include "diagnosis/diagnosis.hpp"

namespace weft::lab {

/// A hash of what the map shows: descriptions, cables, states, LIDs and link rates.
std::string revision_of(const telemetry::Reading& reading);
/// `tiers` is indexed by node.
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
