// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The subnet management agent (SMA), which answers the subnet manager's SMPs on every node.
#pragma once

#include "management/node.hpp"

namespace weft::management {

/// The M_Key check, which keeps all but the manager that set the key from changing a node.
bool mkey_admits(Node& node, Request request);

/// Unless `guard_mkey` is false, a port that protects its M_Key shows it only to those who know it.
wire::MadStatus subnet_agent(Node& node, Request request, bool guard_mkey);

} // namespace weft::management
