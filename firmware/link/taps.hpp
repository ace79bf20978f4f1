// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What can be attached to a port, to watch or to disturb the packets that pass it.
#pragma once

#include "link/list.hpp"
#include "link/packet.hpp"
#include "link/time.hpp"

namespace weft::link {

/// Sees packets one by one, before any fault at its port does.
class Monitor : public ListHook {
  public:
    virtual ~Monitor() = default;
    virtual void observe(Packet& packet) = 0;
};

class LinkFaultHook {
  public:
    virtual ~LinkFaultHook() = default;
    /// Whether it must meet the packet, or each packet of the train.
    [[nodiscard]] virtual bool cares_for(const Packet& packet) = 0;
    /// May damage or discard the packet, or hold it for Port::resume(). A held packet keeps its
    /// credit.
    virtual void meet(PacketPtr& packet) = 0;
    /// The link has gone down, so any packets that the hook holds are lost.
    virtual void cut() = 0;
    /// How much longer it makes the cable seem, on average.
    [[nodiscard]] virtual Time latency() const { return {}; }
};

/// For one direction. An outward packet has been counted, and has taken its time on the line. An
/// inward one has not been counted yet.
struct Taps {
    enum Direction : uint8_t { outward, inward };

    List<Monitor> monitors;
    LinkFaultHook* fault_hook = nullptr;
};

} // namespace weft::link
