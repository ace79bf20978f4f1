// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An interface that is notified of what happens to a node, and changes nothing.
#pragma once

#include "link/packet.hpp"
#include "wire/attributes.hpp"

namespace weft::management {

class Node;

class NodeObserver {
  public:
    virtual ~NodeObserver() = default;
    /// Called once for each trap, however often the trap is resent.
    virtual void trap_raised(const Node& node, const wire::Notice& notice) = 0;
    virtual void port_state_changed(const Node& node, unsigned port) = 0;
    virtual void sent_traced(const Node& node, unsigned port, const link::Packet& packet) = 0;
    /// A subnet manager has set one of the node's attributes.
    virtual void configured() = 0;
    /// A subnet manager has taken a step of a heavy sweep: in discovery, or by setting something.
    virtual void swept() = 0;
};

} // namespace weft::management
