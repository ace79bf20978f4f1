// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A node or a cable in words that leave nothing out, as a saved lab has them:
//
//     hca gpu1 ports=1 speed=NDR guid=0x2c90300005678 lids=7 description=gpu1+mlx5_0
#pragma once

#include "topology/additions.hpp"

namespace weft::lab {

std::string words_of(const fabric::Topology::Node& node);
/// Throws std::invalid_argument.
void add_node_in_full(fabric::Topology& topology, fabric::Words words);

/// As fabric::add_cable() takes them.
std::string words_of(const fabric::Topology& topology, const fabric::Topology::Cable& cable);

} // namespace weft::lab
