// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The congestion control agent, by which OpenSM and ibccconfig set the state in congestion.hpp.
#pragma once

#include "management/node.hpp"

namespace weft::management {

/// The CC_Key check. A request that fails it is counted, and gets no response.
bool cc_key_admits(Node& node, Request request);

wire::MadStatus congestion_agent(Node& node, Request request);

} // namespace weft::management
