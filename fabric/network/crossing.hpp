// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One end of a cable between two shards, or two ranks.
//
// Such a cable exists on both sides, each time between a real port and a stand-in for the other.
// What one stand-in receives, the other sends: packets, and the rates that the real port offers in
// link training.
//
// In real time, the two stand-ins are a lossless extender. They keep a window of data under way,
// which opens while the far port takes all that comes and closes when it does not. So back-pressure
// works as along any cable. In virtual time they are not there at all: a packet and its credit go
// straight into the far calendar, for the very nanosecond in which they would have arrived anyway.
#pragma once

#include "link/port.hpp"
#include "network/outbox.hpp"

namespace weft::fabric {

class Crossing final : public link::FarEnd {
  public:
    /// `far_number` is that of the Crossing at the other end, which `mailbag` leads to.
    Crossing(link::Scheduler& scheduler, link::Port& near, link::Rates far_rates,
             uint32_t far_number, Mailbag mailbag);

    /// Gives each message to the Crossing of its number. Packets then refer to the mail, until
    /// their pool is settled.
    static void deliver(std::span<const std::byte> mail,
                        std::span<const std::unique_ptr<Crossing>> crossings);

    [[nodiscard]] uint32_t far_number() const { return far_number_; }
    /// The cable is changing at both ends, so the link must wait for the far port's next offer.
    void forget_far_offer() { far_offer_.rates = {0, 0}; }

    // During a survey of slow motion.
    /// Whether what the far port sends on that VL moves on from here.
    [[nodiscard]] bool drains(unsigned vl) const;
    void far_side_drains(unsigned vl) { scheduler_.slow_motion().unblock(near_, vl); }

    link::Port stand_in;

  private:
    struct Message {
        enum Kind : uint8_t { offer, recovery, packet, credit };

        Kind kind{};
        uint8_t vl = 0;
        bool is_exact = false; ///< it takes effect at `due`, and not as soon as it can
        bool is_clear = false; ///< credit: nothing waits at the far stand-in
        link::Rates rates;     ///< offer
        uint32_t count = 0;    ///< offer: trainings so far; otherwise blocks of credit
        uint32_t to = 0;
        uint32_t size = 0; ///< of what follows
        link::Time due{};
    };
    struct Envelope;

    /// The books of a VL in real time, in blocks.
    struct Account {
        uint32_t under_way = 0; ///< that the far stand-in has not yet sent
        uint32_t withheld = 0;  ///< credit that the near port has not got back
        uint32_t window = 0;
        uint32_t uncredited = 0; ///< from the other side, and not yet reported as sent
    };

    void receive(link::Port& port, link::PacketPtr& packet) override;
    void carry(link::PacketPtr packet, link::Time arrival) override;
    void state_changed(link::Port& port, link::PortState previous) override;
    void drained(link::Port& port) override;
    void peer_changed(link::Port& port) override;
    void link_recovered() override;
    void offer_may_differ() override;

    std::span<std::byte> tell(Message message);
    [[nodiscard]] link::Rates near_offer() const;
    void tell_offer();
    void send_away(const link::Packet& packet, Message message);
    void release_credit(unsigned vl);
    void report_credit();
    void hear(const Message& message, std::span<const std::byte> rest);
    void hear_offer(const Message& message);
    void hear_packet(const Message& message, std::span<const std::byte> rest);
    void hear_credit(const Message& message);

    link::Scheduler& scheduler_;
    link::Port& near_;
    uint32_t far_number_;
    Mailbag mailbag_;
    link::Restriction far_offer_;
    link::Rates last_offer_{0, 0};
    uint32_t trainings_ = 0;
    std::array<Account, link::data_vls> accounts_;
    /// In virtual time, these lend arriving packets their credit, which can then be sent back.
    std::array<link::Credits, link::data_vls> lenders_;
    std::array<uint32_t, link::data_vls> lent_{};
    unsigned vls_in_use_ = 0; ///< a mask of those that have credit to report, now or later
    link::Task reporter_{[this] { report_credit(); }};
    std::function<void()> on_repayment_{[this] { scheduler_.at_end_of_turn(reporter_); }};
};

} // namespace weft::fabric
