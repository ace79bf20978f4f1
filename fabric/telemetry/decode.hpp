// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Decodes a packet's headers field by field, with the specification's names.
#pragma once

#include "wire/headers.hpp"

#include <string>
#include <vector>

namespace weft::telemetry {

struct DecodedHeader {
    std::string_view name;
    std::vector<std::pair<std::string_view, std::string>> fields;
};

/// Returns the headers in their order on the wire.
std::vector<DecodedHeader> decode(const wire::Headers& headers);

/// Such as "RC RDMA WRITE First".
std::string name_of(wire::Opcode opcode);

} // namespace weft::telemetry
