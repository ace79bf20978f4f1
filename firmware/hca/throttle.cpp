// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/throttle.hpp"

#include "hca/egress.hpp"

namespace weft::hca {

Throttle::Throttle(Egress& egress, unsigned sl)
    : egress_(egress), scheduler_(egress.scheduler()), sl_(sl) {}

bool Throttle::holds(Sender& sender) {
    const link::Time wait = ready_at_ - scheduler_.running_time();
    if (wait <= link::Time{}) {
        return false;
    }
    sender.unlink();
    held_.push_back(sender);
    scheduler_.start(timer_, wait);
    return true;
}

void Throttle::note_sent(const link::Packet& packet) {
    const uint64_t picoseconds =
        packet.size_on_wire() * uint64_t{8} * std::pico::den / egress_.port().bits_per_second();
    ready_at_ = now() + link::Time{spacing(picoseconds, packet.size_on_wire()) / 1000};
}

void Throttle::release() {
    while (!held_.empty()) {
        Sender& sender = held_.front();
        held_.pop_front();
        egress_.request(sender, sl_);
    }
}

} // namespace weft::hca
