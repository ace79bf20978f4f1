// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where in a topology the VMs go. Mistakes throw std::invalid_argument.
#pragma once

#include "config/plan.hpp"

namespace weft::lab {

/// `wanted` lists nodes, or is "none". If it is empty, up to 4 hosts are chosen. A gateway, if one
/// is named, also gets a VM unless `wanted` is "none".
std::vector<fabric::Host> place_hosts(const Source& source, const Arguments& wanted,
                                      const std::string& gateway, fabric::Host::Runtime runtime);
/// Returns the gateway's host name; empty if `wanted` is empty or there are no VMs.
std::string place_gateway(const fabric::Topology& topology, const std::vector<fabric::Host>& guests,
                          const std::string& wanted);

/// Of those nodes' ports with that link layer, the first that has a cable, or else the first.
std::optional<fabric::PortId> first_port(const fabric::Topology& topology,
                                         const std::vector<uint32_t>& nodes, bool on_ethernet);
/// The index of the guest that a node's name, description or GUID stands for.
size_t find_guest(const fabric::Topology& topology, const std::vector<fabric::Host>& guests,
                  const std::string& node);

} // namespace weft::lab
