// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hca/egress.hpp"

#include "hca/dcqcn.hpp"
#include "hca/table_throttle.hpp"
#include "management/agents.hpp"
#include "management/local_manager.hpp"

namespace weft::hca {

using namespace wire;

bool Egress::is_valid(const weft_address& address) const {
    const unsigned gids = roce_ ? limits::ethernet_gids : management::EndPort::guid_capacity;
    return address.sl < 16 && address.gid_index < gids && address.pkey_index < pkey_count() &&
           (address.flags & ~WEFT_ADDRESS_GRH) == 0;
}

link::PacketPtr Egress::make_packet(uint32_t qp, const weft_address& to, uint16_t pkey_index,
                                    Bth bth) {
    bth.set(Bth::pkey, end_.pkeys[pkey_index]);
    link::PacketPtr packet = scheduler_.packets().make_borrower(&node_);
    packet->bth = bth;
    packet->born = scheduler_.now();
    packet->sender = qp;
    if (roce_) {
        roce_->address(*packet, to);
        return packet;
    }
    const bool global = (to.flags & WEFT_ADDRESS_GRH) != 0;
    Lrh lrh;
    lrh.set(Lrh::sl, to.sl);
    lrh.set(Lrh::next_header, global ? NextHeader::grh : NextHeader::bth);
    lrh.set(Lrh::dlid, Lid{to.dlid});
    lrh.set(Lrh::slid,
            Lid{to.dlid} == Lid::permissive ? Lid::permissive : end_.lid_for(to.path_bits));
    packet->lrh = lrh;
    if (global) {
        packet->grh = make_grh(to);
    }
    return packet;
}

[[gnu::noinline]] Grh Egress::make_grh(const weft_address& to) const {
    Grh grh;
    grh.set(Grh::version, Grh::ip_version);
    grh.set(Grh::traffic_class, to.traffic_class);
    grh.set(Grh::flow_label, to.flow_label);
    grh.set(Grh::next_header, Grh::bth_follows);
    grh.set(Grh::hop_limit, to.hop_limit);
    grh.set_gids(end_.gid(to.gid_index), load_gid(to.dgid));
    return grh;
}

bool Egress::is_to_self(const link::Packet& packet) const {
    return roce_ ? !packet.is_multicast() && roce_->listens_to(packet.ethernet.destination())
                 : end_.owns(packet.lrh.get(Lrh::dlid));
}

[[gnu::noinline]] void Egress::note_smp(link::Packet& packet) const {
    if (management::is_well_formed(packet)) {
        management::note_own_smp(node_, port_.number(), packet.payload.edit<Mad>());
    }
}

/// A switch never forwards a packet out of its input port, so packets for this port loop back here.
void Egress::send(link::PacketPtr packet) {
    packet->seal();
    if (packet->lrh.get(Lrh::vl) == management_vl) [[unlikely]] {
        note_smp(*packet);
    }
    if (roce_ && !roce_->fits(*packet)) {
        port_.counters.discard(&link::Counters::mtu_discards, packet->count());
        return;
    }
    if (pacing_ != nullptr) {
        pacing_->note_sent(*packet);
    }
    if (is_to_self(*packet)) {
        loopback_.push(std::move(packet));
        scheduler_.soon(server_);
        return;
    }
    if (packet->is_multicast() && packet->framing() != Framing::opaque) {
        loopback_.push(scheduler_.packets().clone(*packet));
        scheduler_.soon(server_);
    }
    port_.cut_through(std::move(packet));
}

uint32_t Egress::admit_followers(const link::Packet& first, uint32_t wanted) {
    if (is_to_self(first) || first.is_multicast() || !port_.is_clear() || pacing_ != nullptr) {
        return 0;
    }
    const uint32_t count = scheduler_.may_inject(std::min(wanted, burst_left_));
    burst_left_ -= count;
    return count;
}

/// A datagram QP that changes its SL gets a new throttle.
Throttle* Egress::throttle_for(unsigned sl, std::unique_ptr<Throttle>& own) {
    if (!roce_ && (!end_.congestion || !end_.congestion->controls(sl))) {
        return nullptr;
    }
    std::unique_ptr<Throttle>& kept = !roce_ && end_.congestion->is_by_sl ? sl_throttles_[sl] : own;
    if (kept && !kept->is_for(*this, sl)) {
        kept->release();
        kept.reset();
    }
    if (!kept && roce_) {
        kept = std::make_unique<Dcqcn>(*this, sl);
    } else if (!kept) {
        kept = std::make_unique<TableThrottle>(*this, sl);
    }
    return kept.get();
}

[[gnu::noinline]] bool Egress::is_held_back(Sender& sender, unsigned sl,
                                            std::unique_ptr<Throttle>& own) {
    Throttle* throttle = throttle_for(sl, own);
    pacing_ = throttle != nullptr && throttle->is_slowing() ? throttle : nullptr;
    return pacing_ != nullptr && pacing_->holds(sender);
}

weft_address Egress::way_back(const link::Packet& packet) const {
    if (roce_) {
        return roce_->way_back(packet);
    }
    weft_address back{.dlid = raw(packet.lrh.get(Lrh::slid)),
                      .sl = static_cast<uint8_t>(packet.lrh.get(Lrh::sl)),
                      .path_bits =
                          static_cast<uint8_t>(raw(packet.lrh.get(Lrh::dlid)) & end_.path_mask())};
    if (packet.has_grh() && is_from_afar(end_, packet)) {
        back.flags = WEFT_ADDRESS_GRH;
        back.hop_limit = UINT8_MAX;
        store_gid(back.dgid, packet.grh.sgid());
    }
    return back;
}

/// A CNP bypasses the QPs' round robin. It is dropped if its VL already has 64 packets queued.
bool Egress::notify(const link::Packet& marked, Qpn sender, uint16_t pkey_index) {
    constexpr uint32_t longest_queue = 64;
    constexpr uint32_t reserved_bytes = 16;
    const weft_address back = way_back(marked);
    if (const unsigned vl = vl_for(sl_of(back));
        vl >= link::data_vls || port_.queued(vl) >= longest_queue) {
        return false;
    }
    Bth bth;
    bth.set(Bth::opcode, notification_opcode());
    bth.set(Bth::becn, true);
    bth.set(Bth::destination, sender);
    link::PacketPtr packet =
        make_packet(raw(marked.bth.get(Bth::destination)), back, pkey_index, bth);
    packet->payload.borrow_blank(reserved_bytes);
    packet->seal();
    port_.send(std::move(packet));
    return true;
}

void Egress::wait(Sender& sender, unsigned vl) {
    if (!sender.is_linked()) {
        waiting_[vl].push_back(sender);
        waiting_vls_ |= 1U << vl;
        if (vl != serving_) {
            scheduler_.soon(server_);
        }
    }
}

void Egress::drained() {
    if (waiting_vls_ != 0) {
        scheduler_.soon(server_);
    }
}

std::vector<Headers> Egress::owed_replies(unsigned vl) const {
    std::vector<Headers> replies;
    for (const Sender& sender : waiting_[vl]) {
        if (const std::optional<Headers> reply = sender.owed_reply()) {
            replies.push_back(*reply);
        }
    }
    return replies;
}

void Egress::serve() {
    loop_back();
    // Loopback packets never fill a VL's queue, so one VL could use the whole allowance of every
    // turn. The VL that is served first therefore rotates.
    const unsigned first = first_vl_;
    for (unsigned vls = std::rotr(waiting_vls_, static_cast<int>(first)); vls != 0;
         vls &= vls - 1) {
        const unsigned vl = (std::countr_zero(vls) + first) % 32;
        if (scheduler_.has_allowance()) {
            first_vl_ = vl + 1;
        }
        serve_vl(vl);
    }
}

void Egress::serve_vl(unsigned vl) {
    const unsigned burst = port_.is_clear() ? link::longest_train : queue_limit;
    link::List<Sender>& senders = waiting_[vl];
    serving_ = vl;
    while (!senders.empty() && has_room(vl)) {
        if (!scheduler_.has_allowance()) {
            scheduler_.next_turn(server_);
            break;
        }
        Sender& sender = senders.front();
        senders.pop_front();
        burst_left_ = burst;
        sender.send();
        pacing_ = nullptr;
        loop_back();
    }
    serving_ = no_vl;
    if (senders.empty()) {
        waiting_vls_ &= ~(1U << vl);
    }
}

void Egress::loop_back() {
    while (!loopback_.empty()) {
        link::PacketPtr packet = loopback_.pop();
        node_.receive(port_, packet);
    }
}

} // namespace weft::hca
