// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where in a topology the VMs and the subnet manager go. Mistakes throw std::invalid_argument.
#pragma once

#include "lab/plan.hpp"

namespace weft::lab {

/// `wanted` are nodes, or "none". With no wish, a few hosts are chosen.
std::vector<Guest> place_guests(const Source& source, const Arguments& wanted);

/// `wanted` is a node, "native", "none", or empty.
ManagerPlan place_manager(const Source& source, const std::vector<Guest>& guests,
                          const std::string& wanted);

/// The index of the guest that a node's name, description or GUID stands for.
size_t find_guest(const fabric::Topology& topology, const std::vector<Guest>& guests,
                  const std::string& node);

} // namespace weft::lab
