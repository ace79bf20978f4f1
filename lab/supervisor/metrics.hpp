// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A reading of the ports, in the text format that Prometheus scrapes.
#pragma once

#include "telemetry/reading.hpp"

namespace weft::lab {

std::string write_metrics(const telemetry::Reading& reading);

} // namespace weft::lab
