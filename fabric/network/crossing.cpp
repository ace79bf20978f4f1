// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "network/crossing.hpp"

#include <cstring>

namespace weft::fabric {
namespace {

using link::Credits;

/// What a lender has when all is repaid, which is more than any port can have in flight.
constexpr uint32_t lenders_fortune = 1 << 30;

template <class T> T load(std::span<const std::byte>& bytes) {
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes = bytes.subspan(sizeof value);
    return value;
}

} // namespace

/// A packet or a train, but for the payloads that follow.
struct Crossing::Envelope {
    wire::Headers headers;
    link::Time stamp;
    link::Time born;
    link::TraceMark mark;
    uint16_t payload_size;
    uint16_t damage;
    uint8_t followers;
    uint8_t obeyed_pauses; ///< by the sender
    bool is_traced;
    bool is_blank;
};

/// A packet must stay on the VL that the real port chose. So the stand-in sends it with its VL as
/// the input port's number, and the SL-to-VL table for input port N maps every SL to VL N.
Crossing::Crossing(link::Scheduler& scheduler, link::Port& near, link::Rates far_rates,
                   uint32_t far_number, Mailbag mailbag)
    : stand_in(scheduler, *this, far_rates), scheduler_(scheduler), near_(near),
      far_number_(far_number), mailbag_(mailbag) {
    far_offer_.rates = {0, 0};
    stand_in.restrict(far_offer_);
    for (unsigned vl = 0; vl < link::data_vls; ++vl) {
        stand_in.set_sl_to_vl(vl, link::SlToVl{uint64_t{0x1111111111111111} * vl});
    }
    if (near.is_ethernet()) {
        stand_in.make_ethernet({});
    }
    lenders_.fill(Credits{lenders_fortune});
}

/// A stand-in goes Active by itself, so that it never keeps the SM from activating the real port.
void Crossing::state_changed(link::Port& port, link::PortState /*previous*/) {
    if (port.state() == link::PortState::init) {
        port.enter(link::PortState::active);
    }
}

std::span<std::byte> Crossing::tell(Message message) {
    message.to = far_number_;
    const std::span<std::byte> room =
        mailbag_.outbox.extend(mailbag_.to, sizeof message + message.size,
                               message.is_exact ? message.due : scheduler_.now());
    std::memcpy(room.data(), &message, sizeof message);
    return room.subspan(sizeof message);
}

link::Rates Crossing::near_offer() const {
    return stand_in.peer() != nullptr ? near_.offer() : link::Rates{0, 0};
}

void Crossing::tell_offer() {
    last_offer_ = near_offer();
    tell({.kind = Message::offer, .rates = last_offer_, .count = trainings_});
}

void Crossing::peer_changed(link::Port& /*port*/) {
    ++trainings_;
    tell_offer();
}

void Crossing::offer_may_differ() {
    if (near_offer() != last_offer_) {
        tell_offer();
    }
}

bool Crossing::drains(unsigned vl) const {
    const link::SlowMotion& survey = scheduler_.slow_motion();
    return survey.is_moving(stand_in, vl) || survey.drains(lenders_[vl]) ||
           (near_.is_ethernet() && survey.drains(near_.pauses().buffer_of(vl)));
}

void Crossing::link_recovered() { tell({.kind = Message::recovery}); }

void Crossing::send_away(const link::Packet& packet, Message message) {
    const Envelope envelope{.headers = packet,
                            .stamp = packet.stamp,
                            .born = packet.born,
                            .mark = packet.mark,
                            .payload_size = static_cast<uint16_t>(packet.payload.size()),
                            .damage = packet.damage,
                            .followers = packet.followers,
                            .obeyed_pauses =
                                near_.is_ethernet() ? near_.pauses().obeyed() : uint8_t{},
                            .is_traced = packet.is_traced,
                            .is_blank = packet.payload.is_blank() && packet.followers == 0};
    const uint32_t each = envelope.is_blank ? 0 : envelope.payload_size;
    message.kind = Message::packet;
    message.vl = packet.lrh.get(wire::Lrh::vl);
    message.size = sizeof envelope + (each * packet.count());
    const std::span<std::byte> room = tell(message);
    std::memcpy(room.data(), &envelope, sizeof envelope);
    packet.payload.read(0, room.subspan(sizeof envelope, each));
    packet.followers_payload.read(0, room.subspan(sizeof envelope + each));
}

void Crossing::carry(link::PacketPtr packet, link::Time arrival) {
    send_away(*packet, {.is_exact = true, .count = packet->credit.take_over(), .due = arrival});
}

/// The stand-in obeys a pause too, since it has more waiting than the near port has headroom.
void Crossing::receive(link::Port& /*port*/, link::PacketPtr& packet) {
    const unsigned vl = packet->lrh.get(wire::Lrh::vl);
    if (packet->is_pause() || vl == management_vl) {
        send_away(*packet, {});
        if (packet->is_pause()) {
            stand_in.pauses().obey(*packet);
        }
    } else {
        const uint32_t blocks = packet->blocks * packet->count();
        send_away(*packet, {.count = blocks});
        accounts_[vl].under_way += blocks;
        accounts_[vl].withheld += packet->credit.take_over();
        release_credit(vl);
    }
    packet.reset();
}

void Crossing::release_credit(unsigned vl) {
    Account& account = accounts_[vl];
    const uint32_t excess = account.under_way - std::min(account.under_way, account.window);
    if (account.withheld > excess) {
        near_.take_credit(vl, std::exchange(account.withheld, excess) - excess);
    }
}

void Crossing::drained(link::Port& /*port*/) {
    if (vls_in_use_ != 0) {
        scheduler_.at_end_of_turn(reporter_);
    }
}

/// Every packet is credited once, whether it was sent or discarded, so the counts need no repair
/// after a link has been down.
void Crossing::report_credit() {
    for (unsigned left = vls_in_use_; left != 0; left &= left - 1) {
        const auto vl = static_cast<uint8_t>(std::countr_zero(left));
        if (const uint32_t owed = lenders_fortune - lenders_[vl].available(); owed != lent_[vl]) {
            tell({.kind = Message::credit,
                  .vl = vl,
                  .is_exact = true,
                  .count = std::exchange(lent_[vl], owed) - owed,
                  .due = scheduler_.now() + near_.credit_delay()});
        }
        (void)lenders_[vl].cover(UINT32_MAX, on_repayment_);
        uint32_t& uncredited = accounts_[vl].uncredited;
        const uint32_t queued = stand_in.queued_bytes(vl) / link::block_size;
        if (uncredited != 0 && uncredited != queued) {
            tell({.kind = Message::credit,
                  .vl = vl,
                  .is_clear = queued == 0,
                  .count = std::exchange(uncredited, queued) - queued});
        }
        if (lent_[vl] == 0 && uncredited == 0) {
            vls_in_use_ &= ~(1U << vl);
        }
    }
}

void Crossing::deliver(std::span<const std::byte> mail,
                       std::span<const std::unique_ptr<Crossing>> crossings) {
    while (!mail.empty()) {
        const auto message = load<Message>(mail);
        crossings[message.to]->hear(message, mail.first(message.size));
        mail = mail.subspan(message.size);
    }
}

void Crossing::hear(const Message& message, std::span<const std::byte> rest) {
    switch (message.kind) {
    case Message::offer:
        hear_offer(message);
        break;
    case Message::recovery:
        ++near_.counters.link_recoveries;
        break;
    case Message::packet:
        hear_packet(message, rest);
        break;
    case Message::credit:
        hear_credit(message);
        break;
    }
}

/// If both ends have begun to train at once, the link goes down only once.
void Crossing::hear_offer(const Message& message) {
    far_offer_.rates = message.rates;
    if (message.count > trainings_) {
        trainings_ = message.count;
        stand_in.retrain();
    } else {
        stand_in.renegotiate();
    }
    offer_may_differ();
}

void Crossing::hear_packet(const Message& message, std::span<const std::byte> rest) {
    const auto envelope = load<Envelope>(rest);
    link::PacketPtr packet = scheduler_.packets().make_borrower(this);
    static_cast<wire::Headers&>(*packet) = envelope.headers;
    packet->stamp = envelope.stamp;
    packet->born = envelope.born;
    packet->mark = envelope.mark;
    packet->damage = envelope.damage;
    packet->is_traced = envelope.is_traced;
    envelope.is_blank ? packet->payload.borrow_blank(envelope.payload_size)
                      : packet->payload.borrow(rest.first(envelope.payload_size));
    if (packet->followers = envelope.followers; packet->followers != 0) {
        packet->followers_payload.clear();
        packet->followers_payload.borrow(rest.subspan(envelope.payload_size));
    }
    packet->seal();

    vls_in_use_ |= message.count != 0 ? 1U << message.vl : 0;
    if (message.is_exact) {
        if (message.count != 0) {
            packet->credit.take(lenders_[message.vl], message.count);
            lent_[message.vl] += message.count;
            (void)lenders_[message.vl].cover(UINT32_MAX, on_repayment_);
        }
        near_.expect_packet(std::move(packet), message.due);
    } else if (packet->is_pause()) {
        stand_in.send_at_once(std::move(packet));
    } else if (message.vl == management_vl) {
        stand_in.send(std::move(packet));
    } else {
        if (stand_in.is_ethernet()) {
            stand_in.pauses().obey_only(envelope.obeyed_pauses);
        }
        accounts_[message.vl].uncredited += message.count;
        stand_in.cut_through(std::move(packet), message.vl);
        scheduler_.at_end_of_turn(reporter_);
    }
}

void Crossing::hear_credit(const Message& message) {
    constexpr uint32_t widest_window = (4 << 20) / link::block_size;
    if (message.is_exact) {
        near_.expect_credit(message.vl, message.count, message.due);
        return;
    }
    Account& account = accounts_[message.vl];
    account.under_way -= message.count;
    account.window = message.is_clear ? std::min(account.window + message.count, widest_window)
                                      : account.window / 2;
    release_credit(message.vl);
}

} // namespace weft::fabric
