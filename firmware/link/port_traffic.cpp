// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A port's packets: into a lane, onto the cable, and in at the other end.
#include "link/port.hpp"

namespace weft::link {

using wire::Lrh;

Lanes& Port::lanes() {
    if (!lanes_) {
        lanes_ = std::make_unique<Lanes>([this] { scheduler_.soon(transmitter_); });
    }
    return *lanes_;
}

Line& Port::line() {
    if (!line_) {
        line_ = std::make_unique<Line>(scheduler_, transmitter_, [this](PacketPtr packet) {
            peer_->arrive(std::move(packet));
        });
    }
    return *line_;
}

void Port::send(PacketPtr packet, unsigned input) {
    if (packet->lrh.get(Lrh::vl) == management_lane) {
        send_management(std::move(packet));
    } else if (const unsigned lane = lane_for(input, packet->lrh.get(Lrh::sl));
               admits(*packet, lane)) {
        packet->lrh.set(Lrh::vl, lane);
        lanes().push(lane, std::move(packet), scheduler_.running_time());
        scheduler_.soon(transmitter_);
    }
}

/// VL15 has no credits to hold its senders back, so what does not fit is dropped.
void Port::send_management(PacketPtr packet) {
    constexpr uint32_t capacity = 1024;
    if (state_ == PortState::down) {
        counters.discard(&Counters::inactive_discards);
    } else if (management_.size() == capacity) {
        ++counters.vl15_dropped;
    } else {
        management_.push(std::move(packet));
        scheduler_.soon(transmitter_);
    }
}

bool Port::admits(const Packet& packet, unsigned lane) {
    if (state_ != PortState::active) {
        counters.discard(&Counters::inactive_discards);
    } else if (packet.payload.size() > bytes(settings.neighbor_mtu)) {
        counters.discard(&Counters::mtu_discards);
    } else if (lane >= settings.operational_lanes) { // mapping to VL15 is how an SL is forbidden
        ++counters.transmit_discards;
    } else if (reaper_ && reaper_->is_stalled(lane)) {
        counters.discard(&Counters::head_of_queue_discards);
    } else {
        return true;
    }
    return false;
}

/// VL15 goes before all data.
PacketPtr Port::next_to_send() {
    if (!management_.empty()) {
        return management_.pop();
    }
    return has_data() ? lanes_->pop(arbiter, scheduler_.running_time()) : nullptr;
}

void Port::transmit() {
    bool out_of_credit = true;
    if (line_) {
        out_of_credit = transmit_on_line();
    } else {
        while (PacketPtr packet = next_to_send()) {
            count_sent(*packet);
            peer_->arrive(std::move(packet));
        }
    }
    if (is_waiting_ || has_data()) {
        note_backlog(out_of_credit && has_data());
    }
    owner_.drained(*this);
}

/// One packet at a time, so that the lanes are refilled before the arbiter chooses again. Returns
/// whether the line was free and no lane could use it.
bool Port::transmit_on_line() {
    if ((has_data() || !management_.empty()) && !line_->is_free()) {
        return false;
    }
    PacketPtr packet = next_to_send();
    if (!packet) {
        line_->idle();
        return true;
    }
    count_sent(*packet);
    line_->carry(std::move(packet));
    scheduler_.soon(transmitter_);
    return false;
}

void Port::note_backlog(bool out_of_credit) {
    (void)current_counters();
    is_waiting_ = out_of_credit;
    waiting_since_ = scheduler_.now();
    if (lifetimes_.are_endless()) {
        return;
    }
    if (!reaper_) {
        reaper_ = std::make_unique<Reaper>(scheduler_, *lanes_, lifetimes_, counters, transmitter_);
    }
    reaper_->watch();
}

void Port::arrive(PacketPtr packet) {
    count_received(*packet);
    const unsigned lane = packet->lrh.get(Lrh::vl);
    if (lane != management_lane) {
        // An armed port already listens, so that its peer can go active first and lose nothing.
        if (state_ < PortState::armed) {
            return;
        }
        if (lane >= settings.operational_lanes) {
            ++counters.receive_errors;
            return;
        }
    }
    owner_.receive(*this, std::move(packet));
}

Counters& Port::current_counters() {
    if (is_waiting_) {
        counters.transmit_wait += (scheduler_.now() - waiting_since_).count();
        waiting_since_ = scheduler_.now();
    }
    return counters;
}

void Port::count_sent(const Packet& packet) {
    counters.transmit_words += packet.lrh.get(Lrh::words);
    ++counters.transmit_packets;
    ++(is_multicast(packet.lrh.get(Lrh::dlid)) ? counters.multicast_transmit_packets
                                               : counters.unicast_transmit_packets);
}

void Port::count_received(const Packet& packet) {
    counters.receive_words += packet.lrh.get(Lrh::words);
    ++counters.receive_packets;
    ++(is_multicast(packet.lrh.get(Lrh::dlid)) ? counters.multicast_receive_packets
                                               : counters.unicast_receive_packets);
}

} // namespace weft::link
