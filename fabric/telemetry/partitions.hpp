// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The partitions that the HCAs' P_Key tables make.
#pragma once

#include "telemetry/reading.hpp"

#include <map>

namespace weft::telemetry {

struct Partition {
    std::vector<PortId> full;
    std::vector<PortId> limited; ///< these can talk only to full members
};

/// Keyed by partition number, which is the P_Key without its membership bit.
std::map<uint16_t, Partition> find_partitions(const Reading& reading);

} // namespace weft::telemetry
