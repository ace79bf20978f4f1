// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Where in a topology the VMs and the native hosts go. Mistakes throw std::invalid_argument.
#pragma once

#include "config/plan.hpp"

namespace weft::lab {

/// With neither --vm nor --native, up to 4 hosts get VMs. A gateway, if one is named, also gets a
/// VM unless it is native or there is to be none.
std::vector<fabric::Host> place_hosts(const Source& source, const LabOptions& options,
                                      Purpose purpose);

/// Returns the gateway's host name; empty if `wanted` is empty or there are no VMs.
std::string place_gateway(const fabric::Topology& topology, const std::vector<fabric::Host>& guests,
                          const std::string& wanted);

/// Of those nodes' ports with that link layer, the first that has a cable, or else the first.
std::optional<fabric::PortId> first_port(const fabric::Topology& topology,
                                         const std::vector<uint32_t>& nodes, bool on_ethernet);
/// The one of `hosts` that a node's name, description or GUID stands for.
const fabric::Host& find_host(const fabric::Topology& topology,
                              const std::vector<fabric::Host>& hosts, const std::string& node);

} // namespace weft::lab
