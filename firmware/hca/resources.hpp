// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Everything that a driver has made in a function. A reset destroys it all.
#pragma once

#include "hca/adapter.hpp"
#include "hca/queue_pair.hpp"

#include <bitset>
#include <map>

namespace weft::hca {

/// What a function is plugged into.
struct Host {
    HostMemory memory;
    std::span<weft_doorbell_page> doorbell_pages; ///< at most limits::contexts
    std::function<void(unsigned vector)> interrupt;
    /// The HCA's on-device memory, from address 0. The host can map it too.
    HostMemory own_memory;
    /// If set, it is called after each reset, even of a function that was not enabled.
    std::function<void()> was_reset;
};

/// A QP in a multicast group. It leaves when it has been detached as often as attached.
struct Member {
    Use<QueuePair> qp;
    uint32_t attachments = 1;

    [[nodiscard]] uint32_t number() const { return qp->number(); }
};

/// Each data member may refer to those declared above it, so the order of declaration matters.
struct Resources {
    Resources(Adapter& owner, Host& slot)
        : node(owner), scheduler(owner.scheduler()), host(slot),
          keys(slot.memory, slot.own_memory) {}

    /// Raises an asynchronous event, if the driver has made the queue for them.
    void raise(weft_event_type type, uint32_t object) const {
        if (EventQueue* queue = eqs.find(0)) {
            queue->raise(type, object);
        }
    }

    /// Makes packets in flight copy their payloads. Call it before invalidating a key mid-turn.
    void settle_payloads() const { scheduler.packets().settle(&node); }

    /// Makes a payload of a few bytes that are not in a packet, so that they can be scattered.
    const wire::Payload& as_payload(std::span<const std::byte> bytes) {
        scratch.clear();
        scratch.borrow(bytes);
        return scratch;
    }

    /// Success, unless a fault hook fails the request that the QP has just taken.
    [[nodiscard]] weft_wc_status injected_status(const QueuePair& qp, WorkQueue queue) const {
        return node.fault_hook != nullptr ? node.fault_hook->status_for(qp, queue)
                                          : WEFT_WC_SUCCESS;
    }

    /// Loads into the cache the parts that each packet needs.
    void prefetch() const {
        link::prefetch(this, 64);
        link::prefetch(&keys);
        link::prefetch(&qps);
    }

    [[nodiscard]] Egress& egress(unsigned port) const { return *node.egress(port); }

    Adapter& node;
    link::Scheduler& scheduler;
    Host& host;
    wire::Payload scratch;
    size_t early_packets = 0;       ///< how many packets the QPs are holding
    std::bitset<256> started_ports; ///< by port number
    Keys keys;
    Doorbells doorbells;
    Table<EventQueue, limits::event_queues> eqs;
    Table<CompletionQueue, limits::cqs> cqs;
    Table<SharedReceiveQueue, limits::srqs> srqs;
    Table<CounterSet, limits::counter_sets> counter_sets;
    Table<QueuePair, limits::qps> qps;
    std::map<Gid, std::vector<Member>> multicast_groups;
};

} // namespace weft::hca
