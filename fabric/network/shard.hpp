// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A shard is a part of a fabric that one thread can run by itself for a turn. It has a scheduler
// and a pool of packets of its own, and reaches the rest of the fabric only by mail and by news.
#pragma once

#include "management/observer.hpp"
#include "network/news.hpp"
#include "network/outbox.hpp"
#include "switch/ethernet_routes.hpp"

#include <queue>

namespace weft::fabric {

struct alignas(128) Shard final : management::NodeObserver {
    void trap_raised(const management::Node& node, const wire::Notice& notice) override {
        news.add(node.index, TrapRaised{node.index, notice});
    }
    void port_state_changed(const management::Node& node, unsigned port) override {
        news.add(
            node.index,
            PortChanged{{node.index, port}, node.port(port).state(), node.port(port).active()});
    }
    void sent_traced(const management::Node& node, unsigned port,
                     const link::Packet& packet) override {
        news.add(node.index,
                 TracedHop{
                     {node.index, port}, scheduler.now(), packet.mark, packet.sealed_size, packet});
    }
    void configured() override { news.add(0, NodeConfigured{}); }
    void swept() override { news.add(0, SweepStep{}); }

    link::Scheduler scheduler;
    switching::EthernetRoutes ethernet_routes; ///< each shard has a copy
    size_t load = 0; ///< the packets that its senders make in a turn, on a moving average
    News news;
    /// In virtual time: when, besides at a timer, there may be news; and the first of both.
    std::priority_queue<link::Time, std::vector<link::Time>, std::greater<>> foreseen_news;
    link::Time quiet_until{};
    Outbox to_shards;
    Outbox to_ranks;
};

} // namespace weft::fabric
