// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Topologies that are made from a few numbers.
#pragma once

#include "topology/topology.hpp"

namespace weft::fabric {

/// Whether the text is, or starts with, a generator's name.
bool names_generator(std::string_view text);
/// An example of each generator, for error messages.
std::string list_generators();

/// Builds the topology of a specification such as "fat-tree:128,levels=3,speed=NDR". Switches come
/// first, then hosts. Throws std::invalid_argument.
Topology generate(std::string_view specification);

} // namespace weft::fabric
