// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The congestion control agent, through which OpenSM and ibccconfig set what congestion.hpp has.
#pragma once

#include "management/node.hpp"

namespace weft::management {

/// A request with a wrong CC_Key is counted, and gets no answer.
bool cc_key_admits(Node& node, Request request);

wire::MadStatus congestion_agent(Node& node, Request request);

} // namespace weft::management
