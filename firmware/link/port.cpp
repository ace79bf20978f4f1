// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "link/port.hpp"

namespace weft::link {

using wire::Lrh;

Port::Port(Scheduler& scheduler, PortOwner& owner, unsigned number, Rates supported)
    : settings{.enabled = supported}, scheduler_(scheduler), owner_(owner), number_(number),
      supported_(supported) {}

PhysicalState Port::physical_state() const {
    if (!is_willing()) {
        return PhysicalState::disabled;
    }
    return state_ == PortState::down ? PhysicalState::polling : PhysicalState::link_up;
}

void Port::connect(Port& other) {
    disconnect();
    other.disconnect();
    peer_ = &other;
    other.peer_ = this;
    train();
}

void Port::disconnect() {
    drop_link();
    if (peer_ != nullptr) {
        std::exchange(peer_, nullptr)->peer_ = nullptr;
    }
}

void Port::set_powered(bool powered) {
    if (std::exchange(powered_, powered) != powered) {
        retrain();
    }
}

void Port::set_disabled(bool disabled) {
    disabled_ = disabled;
    retrain();
}

void Port::retrain() {
    drop_link();
    train();
}

void Port::train() {
    if (peer_ == nullptr || !is_willing() || !peer_->is_willing()) {
        return;
    }
    const Rates rate = negotiate(settings.enabled, peer_->settings.enabled);
    if (!rate.any()) {
        return;
    }
    for (Port* end : {this, peer_}) {
        end->active_ = rate;
        end->set_state(PortState::init);
    }
}

void Port::drop_link() {
    if (state_ == PortState::down) {
        return;
    }
    for (Port* end : {this, peer_}) {
        Counters& count = end->current_counters();
        ++count.link_downs;
        if (end->lanes_) {
            count.transmit_discards += end->lanes_->discard_all();
        }
        end->waiting_since_.reset();
        end->set_state(PortState::down);
        end->owner_.drained(*end);
    }
}

bool Port::may_enter(PortState next) const {
    switch (next) {
    case PortState::no_change:
    case PortState::down:
        return true;
    case PortState::armed:
        return state_ == PortState::init;
    case PortState::active:
        return state_ == PortState::armed;
    default:
        return false;
    }
}

void Port::enter(PortState next) {
    if (next == PortState::down) {
        retrain();
    } else if (next != PortState::no_change) {
        set_state(next);
    }
}

void Port::set_state(PortState next) { owner_.state_changed(*this, std::exchange(state_, next)); }

void Port::set_sl_to_vl(unsigned input, SlToVl table) {
    if (input >= sl_to_vl_.size()) {
        sl_to_vl_.resize(input + 1, default_sl_to_vl());
    }
    sl_to_vl_[input] = table;
}

Counters& Port::current_counters() {
    if (waiting_since_) {
        counters.transmit_wait += (scheduler_.now() - *waiting_since_).count();
        waiting_since_ = scheduler_.now();
    }
    return counters;
}

void Port::send(PacketPtr packet, unsigned input) {
    unsigned lane = management_lane;
    bool allowed = state_ != PortState::down;
    if (packet->lrh.get(Lrh::vl) != management_lane) {
        lane = lane_for(input, packet->lrh.get(Lrh::sl));
        allowed = state_ == PortState::active && lane < settings.operational_lanes &&
                  packet->payload.size() <= bytes(settings.neighbor_mtu);
    }
    if (!allowed) {
        ++counters.transmit_discards;
        return;
    }
    if (!lanes_) {
        lanes_ = std::make_unique<Lanes>([this] { scheduler_.soon(transmitter_); });
    }
    packet->lrh.set(Lrh::vl, lane);
    lanes_->push(lane, std::move(packet));
    scheduler_.soon(transmitter_);
}

void Port::transmit() {
    while (PacketPtr packet = lanes_->pop(arbiter)) {
        counters.transmit_words += packet->lrh.get(Lrh::words);
        ++counters.transmit_packets;
        ++(is_multicast(packet->lrh.get(Lrh::dlid)) ? counters.multicast_transmit_packets
                                                    : counters.unicast_transmit_packets);
        peer_->arrive(std::move(packet));
    }
    if (waiting_since_ || lanes_->has_data()) {
        (void)current_counters();
        waiting_since_ = lanes_->has_data() ? std::optional{scheduler_.now()} : std::nullopt;
    }
    owner_.drained(*this);
}

void Port::arrive(PacketPtr packet) {
    counters.receive_words += packet->lrh.get(Lrh::words);
    ++counters.receive_packets;
    ++(is_multicast(packet->lrh.get(Lrh::dlid)) ? counters.multicast_receive_packets
                                                : counters.unicast_receive_packets);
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

} // namespace weft::link
