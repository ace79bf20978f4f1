// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Packets between two ports: states, credits, VLs; and the scheduler's sense of time.
#include "link/port.hpp"

#include <gmock/gmock.h>

namespace weft::link {
namespace {

using namespace std::chrono_literals;
using wire::Lrh;

/// Keeps what it receives, and so the credit for it.
class Link : public testing::Test, public PortOwner {
  public:
    Link() { near.connect(far); }
    ~Link() override { scheduler.packets().forgive_credit(); }
    void receive(Port& /*port*/, PacketPtr& packet) override { held.push_back(std::move(packet)); }
    void state_changed(Port& /*port*/, PortState /*previous*/) override {}

    void activate() {
        for (const PortState state : {PortState::armed, PortState::active}) {
            near.enter(state);
            far.enter(state);
        }
    }

    void send(unsigned count, unsigned sl, unsigned vl = 0) {
        for (unsigned sent = 0; sent < count; ++sent) {
            PacketPtr packet = scheduler.packets().make();
            static_cast<wire::Headers&>(*packet) = {};
            packet->lrh.set(Lrh::sl, sl);
            packet->lrh.set(Lrh::vl, vl);
            packet->payload.borrow(data);
            packet->seal();
            near.send(std::move(packet));
        }
    }

    [[nodiscard]] auto held_on(unsigned vl) const {
        return std::ranges::count_if(
            held, [=](const PacketPtr& packet) { return packet->lrh.get(Lrh::vl) == vl; });
    }

    std::array<std::byte, 1000> data{}; ///< with its headers and CRCs, 17 blocks
    Scheduler scheduler;
    Port near{scheduler, *this, 1, {}};
    Port far{scheduler, *this, 1, {.widths = x1 | x4, .speeds = sdr | qdr | edr}};
    std::vector<PacketPtr> held;
};

TEST_F(Link, TrainsToTheBestCommonRateAndStopsAtInit) {
    EXPECT_EQ(near.state(), PortState::init);
    EXPECT_EQ(near.active().widths, x4);
    EXPECT_EQ(near.active().speeds, edr);
    EXPECT_FALSE(near.may_enter(PortState::active));
    EXPECT_TRUE(near.may_enter(PortState::armed));
}

TEST_F(Link, CarriesOnlyManagementUntilActive) {
    send(1, 0);
    send(1, 0, management_vl);
    scheduler.run_turn({});
    EXPECT_EQ(held.size(), 1);
    EXPECT_EQ(held_on(management_vl), 1);
    EXPECT_EQ(near.counters.transmit_discards, 1);
}

TEST_F(Link, DisablingOneEndTakesBothDown) {
    activate();
    far.set_disabled(true);
    EXPECT_EQ(far.physical_state(), PhysicalState::disabled);
    EXPECT_EQ(near.physical_state(), PhysicalState::polling);
    EXPECT_EQ(near.counters.link_downs, 1);
    far.set_disabled(false);
    EXPECT_EQ(near.state(), PortState::init);
}

TEST_F(Link, SendsOnlyWhatTheReceiverHasRoomForAndLosesNothing) {
    activate();
    send(200, 0);
    scheduler.run_turn({});
    EXPECT_EQ(held.size(), Credits::buffer_blocks / 17);
    held.clear();
    scheduler.run_turn(5us);
    EXPECT_EQ(far.counters.receive_packets, 200);
    EXPECT_EQ(near.counters.transmit_wait, 5000);
    held.clear();
    EXPECT_EQ(near.credits(0), Credits::buffer_blocks);
}

TEST_F(Link, AStalledVlStallsNoOther) {
    activate();
    send(200, 0);
    scheduler.run_turn({});
    send(3, 1);
    send(3, 0, management_vl);
    scheduler.run_turn({});
    EXPECT_EQ(held_on(1), 3);
    EXPECT_EQ(held_on(management_vl), 3);
    EXPECT_GT(near.queued(0), 0);
}

TEST_F(Link, CreditSurvivesALinkGoingDown) {
    activate();
    send(200, 0);
    scheduler.run_turn({});
    near.retrain();
    EXPECT_EQ(near.counters.transmit_discards + held.size(), 200);
    held.clear();
    EXPECT_EQ(near.credits(0), Credits::buffer_blocks);
}

TEST_F(Link, VlsShareByWeight) {
    activate();
    near.arbiter.program(Arbiter::low, {{{0, 17}, {1, 51}}});
    send(100, 0);
    send(100, 1);
    scheduler.run_turn({});
    held.resize(100);
    EXPECT_EQ(held_on(1), 75);
}

TEST_F(Link, TheHighTableGoesFirstUpToItsLimit) {
    activate();
    near.arbiter.program(Arbiter::high, {{{1, 255}}});
    near.arbiter.program(Arbiter::low, {{{0, 255}}});
    near.arbiter.high_limit = 1; // 4 KiB, which the fourth packet passes
    send(100, 0);
    send(100, 1);
    scheduler.run_turn({});
    held.resize(100);
    EXPECT_EQ(held_on(1), 80);
}

TEST_F(Link, APacketStillInFlightAfterATurnOwnsItsBytes) {
    PacketPtr packet = scheduler.packets().make_borrower(this);
    data.fill(std::byte{1});
    packet->payload.borrow(data);
    scheduler.run_turn({});
    data.fill(std::byte{2});
    std::array<std::byte, 1000> seen{};
    packet->payload.read(0, seen);
    EXPECT_THAT(seen, testing::Each(std::byte{1}));
}

TEST(Scheduler, ARestartedTimerFiresOnceAtItsLastDeadline) {
    Scheduler scheduler;
    int fired = 0;
    Timer timer{[&] { ++fired; }};
    scheduler.start(timer, 10us);
    scheduler.start(timer, 30us);
    EXPECT_EQ(scheduler.run_turn(29us), 30us);
    EXPECT_EQ(fired, 0);
    EXPECT_EQ(scheduler.run_turn(30us), std::nullopt);
    EXPECT_EQ(fired, 1);
}

TEST(Scheduler, AStalledHostDoesNotRunTimersOut) {
    Scheduler scheduler;
    int fired = 0;
    Timer timer{[&] { ++fired; }};
    Task leftover{[] {}};
    Task busy{[&] { scheduler.next_turn(leftover); }};
    scheduler.start(timer, 5ms);
    scheduler.soon(busy);
    EXPECT_EQ(scheduler.run_turn({}), 0ms);
    EXPECT_EQ(scheduler.run_turn(1s), 1004ms);
    EXPECT_EQ(fired, 0);
}

} // namespace
} // namespace weft::link
