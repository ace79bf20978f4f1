// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The transmit side of one HCA port. QPs with something to send take turns here, VL by VL, and make
// a packet only when the VL has room for it. So the HCA buffers almost nothing: when the fabric is
// slow, the data stays in the sender's memory.
#pragma once

#include "hca/counters.hpp"
#include "hca/roce_port.hpp"
#include "hca/throttle.hpp"

namespace weft::hca {

class Egress {
  public:
    /// In place of a service level, for QP0.
    static constexpr unsigned management_sl = 16;

    Egress(management::Node& node, unsigned port)
        : node_(node), scheduler_(node.scheduler()), port_(node.port(port)),
          end_(node.end_port(port)),
          roce_(port_.is_ethernet() ? std::make_unique<RocePort>(port_) : nullptr) {}

    [[nodiscard]] link::Scheduler& scheduler() const { return scheduler_; }
    [[nodiscard]] link::Port& port() const { return port_; }
    [[nodiscard]] management::EndPort& end_port() const { return end_; }
    /// Null on InfiniBand.
    [[nodiscard]] RocePort* roce() const { return roce_.get(); }

    /// The largest path MTU that works.
    [[nodiscard]] Mtu active_mtu() const {
        const Mtu of_link = port_.settings.neighbor_mtu;
        return roce_ ? std::min(of_link, roce_->largest_path_mtu()) : of_link;
    }
    /// An Ethernet port has only the default P_Key.
    [[nodiscard]] unsigned pkey_count() const {
        return roce_ ? 1 : management::EndPort::pkey_capacity;
    }
    /// Whether every index in the address is within its table.
    [[nodiscard]] bool is_valid(const weft_address& address) const;
    /// The service level or priority of a valid address.
    [[nodiscard]] unsigned sl_of(const weft_address& address) const {
        return roce_ ? roce_->priority_of(address) : address.sl;
    }

    /// Has `sender.send()` called when its turn comes.
    void request(Sender& sender, unsigned sl) {
        if (!sender.is_linked()) {
            wait(sender, vl_for(sl));
        }
    }

    /// Whether the sender may make a packet now. If not, it has been queued for another turn.
    /// `own` is where its QP keeps a throttle.
    bool admit(Sender& sender, unsigned sl, std::unique_ptr<Throttle>& own) {
        if ((end_.congestion || own) && is_held_back(sender, sl, own)) {
            return false;
        }
        const unsigned vl = vl_for(sl);
        if (vl == serving_ && burst_left_ != 0 && has_room(vl) && scheduler_.may_inject()) {
            --burst_left_;
            return true;
        }
        wait(sender, vl);
        return false;
    }

    /// Adds up to `wanted` followers to a packet from the middle of a message, if the port is
    /// clear. `gather(size, payload)` fetches their bytes; if it fails, the packet goes alone.
    template <class Gather> void couple(link::Packet& first, uint32_t wanted, Gather gather) {
        const uint32_t count = admit_followers(first, wanted);
        first.followers_payload.clear();
        if (count != 0 && gather(count * first.payload.size(), first.followers_payload)) {
            first.followers = count;
        }
    }

    /// Starts a packet with the headers that its address asks for, and `bth` with its P_Key.
    link::PacketPtr make_packet(uint32_t qp, const weft_address& to, uint16_t pkey_index,
                                wire::Bth bth);
    void send(link::PacketPtr packet);
    void drained();
    /// The sender that is next on the first VL, or null.
    [[nodiscard]] const Sender* likely_next() const {
        return waiting_[0].empty() ? nullptr : &waiting_[0].front();
    }
    [[nodiscard]] std::vector<wire::Headers> owed_replies(unsigned vl) const;

    /// Null if that SL has no congestion control.
    Throttle* throttle_for(unsigned sl, std::unique_ptr<Throttle>& own);
    [[nodiscard]] wire::Opcode notification_opcode() const {
        return roce_ ? wire::Opcode::roce_congestion_notification
                     : wire::Opcode::congestion_notification;
    }
    /// Tells the sender of a marked packet, by a CNP. Returns false if there is no room for one.
    bool notify(const link::Packet& marked, Qpn sender, uint16_t pkey_index);

    TransportCounters counters{};
    TransportCounters counted_in_sets{}; ///< the part of `counters` that a CounterSet has too

  private:
    static constexpr unsigned no_vl = 16;
    static constexpr uint32_t queue_limit = 16; ///< packets in a VL

    [[nodiscard]] unsigned vl_for(unsigned sl) const {
        return sl == management_sl ? management_vl : port_.vl_for(0, sl);
    }
    [[nodiscard]] bool has_room(unsigned vl) const {
        return vl >= link::data_vls || port_.queued(vl) < queue_limit;
    }
    [[nodiscard]] wire::Grh make_grh(const weft_address& to) const;
    [[nodiscard]] bool is_to_self(const link::Packet& packet) const;
    [[nodiscard]] weft_address way_back(const link::Packet& packet) const;
    uint32_t admit_followers(const link::Packet& first, uint32_t wanted);
    bool is_held_back(Sender& sender, unsigned sl, std::unique_ptr<Throttle>& own);
    void note_smp(link::Packet& packet) const;
    void wait(Sender& sender, unsigned vl);
    void serve();
    void serve_vl(unsigned vl);
    void loop_back();

    management::Node& node_;
    link::Scheduler& scheduler_;
    link::Port& port_;
    management::EndPort& end_;
    std::unique_ptr<RocePort> roce_;
    std::array<link::List<Sender>, 16> waiting_;
    unsigned waiting_vls_ = 0; ///< a mask
    unsigned first_vl_ = 0;
    unsigned serving_ = no_vl;
    unsigned burst_left_ = 0;
    Throttle* pacing_ = nullptr; ///< the current sender's throttle, if it is limiting the rate
    std::array<std::unique_ptr<Throttle>, 16> sl_throttles_;
    link::PacketQueue loopback_;
    link::Task server_{[this] { serve(); }};
};

/// Whether a packet that has a GRH has come through a router.
inline bool is_from_afar(const management::EndPort& end, const link::Packet& packet) {
    const uint64_t prefix = packet.grh.sgid().prefix;
    return prefix != end.gid_prefix && prefix != management::EndPort::link_local_prefix;
}

} // namespace weft::hca
