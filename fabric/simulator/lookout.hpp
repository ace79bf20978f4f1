// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Lets a divided fabric run several nanoseconds between two meetings of its shards.
//
// Nothing crosses a cable in less than its delay. So for as long as the shortest cable between
// shards takes, none can affect another by mail: that is the *lookahead*. But the hosts' software
// must hear of a completion in its very nanosecond, while no shard has gone further. A completion
// comes only of a timer or of a packet's arrival, which is known as the packet enters its last
// cable. So the lookahead is also no longer than the time from there.
#pragma once

#include "network/shard.hpp"

namespace weft::simulator {

/// Watches the cables that lead from one shard to hosts.
class alignas(64) Lookout final : public link::Monitor {
  public:
    /// Where packets overtake each other, any of them can be the one that completes a message.
    Lookout(fabric::Shard& shard, bool packets_overtake)
        : shard_(shard), packets_overtake_(packets_overtake) {
        shard.scheduler.probes(link::Taps::outward).push_back(*this);
    }

    void observe(link::Packet& packet) override {
        const wire::Traits traits = packet.traits();
        if (packets_overtake_ || !traits(wire::is_send) || traits(wire::ends_message)) {
            shard_.foreseen_news.push(packet.stamp);
        }
    }

  private:
    fabric::Shard& shard_;
    bool packets_overtake_;
};

} // namespace weft::simulator
