// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/resources.hpp"

namespace weft::hca {
namespace {

/// Far longer than two paths differ by, unless one is stuck.
constexpr link::Time patience = std::chrono::microseconds{500};

} // namespace

EarlyPackets::EarlyPackets(Resources& resources, std::function<void()> gave_up)
    : resources_(resources), held_(limits::early_packets_of_a_qp),
      timer_([this, then = std::move(gave_up)] {
          clear();
          then();
      }) {}

/// The copy has no credit. If it kept its place in the port's buffer, the missing one might find
/// none.
bool EarlyPackets::hold(const link::Packet& packet, Psn turn) {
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
    held_.empty() ? timer_.stop() : resources_.scheduler.start(timer_, patience);
}

void EarlyPackets::clear() {
    resources_.early_packets -= held_.size();
    held_.clear();
}

} // namespace weft::hca
