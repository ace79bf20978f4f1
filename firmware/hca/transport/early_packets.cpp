// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"

namespace weft::hca {
namespace {

/// Far more than the difference in latency between two paths, unless one is stuck.
constexpr link::Time timeout = std::chrono::microseconds{500};

} // namespace

EarlyPackets::EarlyPackets(Resources& resources, std::function<void()> gave_up)
    : resources_(resources), held_(limits::early_packets_of_a_qp),
      timer_([this, then = std::move(gave_up)] {
          clear();
          then();
      }) {}

[[gnu::noinline]] void EarlyPackets::hold(std::unique_ptr<EarlyPackets>& window, QueuePair& qp,
                                          const link::Packet& packet, Psn turn,
                                          const std::function<void()>& give_up) {
    const bool may_have_overtaken = packet.bth.get(wire::Bth::adaptive);
    if (may_have_overtaken && !window) {
        window = std::make_unique<EarlyPackets>(qp.resources(), give_up);
    }
    if (may_have_overtaken && window->insert(packet, turn)) {
        qp.count(WEFT_COUNTER_EARLY_PACKETS);
    } else {
        give_up();
    }
}

/// The copy holds no credit. If held packets kept their buffer space, the missing packet might have
/// no credit to arrive with.
bool EarlyPackets::insert(const link::Packet& packet, Psn turn) {
    if (held_.full() || resources_.early_packets == limits::early_packets) {
        return false;
    }
    auto place = held_.end();
    while (place != held_.begin() && is_before(turn, std::prev(place)->turn)) {
        --place;
    }
    held_.insert(place, {turn, resources_.scheduler.packets().clone(packet)});
    ++resources_.early_packets;
    if (!timer_.is_running()) {
        note_progress();
    }
    return true;
}

void EarlyPackets::drop_first() {
    held_.pop_front();
    --resources_.early_packets;
}

void EarlyPackets::note_progress() {
    link::Scheduler& scheduler = resources_.scheduler;
    const auto slowdown = static_cast<int64_t>(scheduler.slow_motion().factor);
    held_.empty() ? timer_.stop() : scheduler.start(timer_, timeout * slowdown);
}

void EarlyPackets::clear() {
    resources_.early_packets -= held_.size();
    held_.clear();
}

} // namespace weft::hca
