// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Switches under load, with cables that take their real time: credits, VLs, lifetimes,
// partitions.
#include "base/format.hpp"
#include "subnet.hpp"

namespace weft::test {
namespace {

using namespace wire;
using link::Counters;
using State = hosts::Flow::State;

TEST(Cable, EachGenerationHasItsEncoding) {
    const auto gigabits = [](link::Width width, link::Speed speed) {
        return static_cast<double>(link::Rates{width, speed}.bits_per_second()) / 1e9;
    };
    EXPECT_EQ(gigabits(link::x1, link::sdr), 2);
    EXPECT_EQ(gigabits(link::x4, link::qdr), 32);
    EXPECT_EQ(gigabits(link::x4, link::fdr10), 40);
    EXPECT_NEAR(gigabits(link::x4, link::fdr), 54.545, 0.001);
    EXPECT_EQ(gigabits(link::x12, link::edr), 300);
    EXPECT_EQ(gigabits(link::x2, link::hdr), 100);
    EXPECT_EQ(gigabits(link::x8, link::ndr), 800);
    EXPECT_EQ(gigabits(link::x4, link::xdr), 800);
}

TEST(Cable, CarriesWhatItsRateLeavesAfterHeaders) {
    Network net{"star:2,speed=EDR,rate=line"};
    const unsigned job = net.send({{"node1", "node2"}}, {.bytes = 16 << 20});
    net.run(10ms);
    const auto flow = net.traffic.results(job).at(0);
    const double on_wire = (16 << 20) / 4096.0 * (4096 + 26 + 1); // a RETH in every sixteenth
    EXPECT_EQ(flow.state, State::done);
    EXPECT_NEAR(static_cast<double>(flow.duration.count()), on_wire * 8 / 100,
                on_wire * 8 / 100 / 500);
}

TEST(Cable, ALongOneTakesLonger) {
    const auto round_trip = [](const std::string& cable) {
        Network net{"back-to-back,rate=line," + cable};
        const unsigned job = net.send({{"node1", "node2"}}, {.bytes = 8});
        net.run(1ms);
        return net.traffic.results(job).at(0).duration;
    };
    EXPECT_EQ(round_trip("optical,length=1100m") - round_trip("optical,length=100m"), 2 * 4900ns);
    EXPECT_EQ(round_trip("copper,length=20m") - round_trip("copper,length=10m"), 2 * 43ns);
}

TEST(Switch, AnIncastOf32DropsNothing) {
    Network net{"star:33,rate=line"};
    net.set_lifetimes({.in_switch = 18, .at_head = 16, .stall_count = 7}); // OpenSM's
    std::vector<std::pair<std::string, std::string>> pairs;
    for (int host = 2; host <= 33; ++host) {
        pairs.emplace_back(weft::format("node{}", host), "node1");
    }
    const unsigned job = net.send(pairs, {.bytes = 1 << 20});
    net.run(1s);
    EXPECT_THAT(net.traffic.results(job), flows_are(State::done));
    EXPECT_EQ(net.port("node1:1").counters.receive_packets, 32 * 256); // so none was sent twice
    EXPECT_EQ(net.total(&Counters::transmit_discards), 0);
    EXPECT_GT(net.port("node2:1").counters.transmit_wait,
              500'000);                                         // of the 1.3 ms that it all takes
    EXPECT_EQ(net.port("switch1:1").counters.transmit_wait, 0); // a busy line is not waiting
}

TEST(Switch, TwoVlsShareALinkByTheirWeights) {
    Network net{"star:3,rate=line"};
    net.port("switch1:3").arbiter.program(link::Arbiter::low, {{{0, 65}, {1, 195}}});
    net.send({{"node1", "node3"}}, {.sls = {.usual = 0}});
    net.send({{"node2", "node3"}}, {.sls = {.usual = 1}});
    net.run(1ms);
    const auto flows = net.traffic.results({});
    EXPECT_NEAR(static_cast<double>(flows.at(1).bytes) / static_cast<double>(flows.at(0).bytes), 3,
                0.05);
}

/// Each host sends to the one two switches on, so each of the ring's VLs waits for the next.
class Deadlock : public testing::Test, public Network {
  public:
    Deadlock() : Network("torus:4,rate=line") { route_clockwise(*this); }

    void jam() {
        job = send({{"node1", "node4"}, {"node2", "node1"}, {"node3", "node2"}, {"node4", "node3"}},
                   {.bytes = 4 << 20});
        run(1ms);
        const uint64_t moved = total(&Counters::transmit_packets);
        run(10ms);
        ASSERT_EQ(total(&Counters::transmit_packets), moved);
        ASSERT_THAT(traffic.results(job), flows_are(State::running));
    }

    unsigned job = 0;
};

TEST_F(Deadlock, AStalledVlStallsNoOther) {
    jam();
    const unsigned same_vl = send({{"node1", "node3"}}, {.bytes = 1 << 20, .sls = {.usual = 0}});
    const unsigned other_vl = send({{"node1", "node3"}}, {.bytes = 1 << 20, .sls = {.usual = 1}});
    run(100ms);
    EXPECT_EQ(traffic.results(same_vl).at(0).bytes, 0);
    EXPECT_THAT(traffic.results(other_vl), flows_are(State::done));
    EXPECT_GT(port("switch1:2").current_counters().transmit_wait, 100'000'000);
}

TEST_F(Deadlock, WithEndlessLifetimesItStays) {
    jam();
    run(60s);
    EXPECT_THAT(traffic.results(job), flows_are(State::unreachable));
    EXPECT_GT(port("switch1:2").queued(0), 0);
    EXPECT_EQ(total(&Counters::transmit_discards), 0);
}

TEST_F(Deadlock, TheHeadOfQueueLifetimeClearsIt) {
    set_lifetimes({.at_head = 12, .stall_count = 7}); // 17 ms
    jam();
    run(5ms);
    EXPECT_EQ(total(&Counters::transmit_discards), 0);
    run(300s);
    EXPECT_THAT(traffic.results(job), flows_are(State::done));
    EXPECT_GT(total(&Counters::head_of_queue_discards), 0);
    EXPECT_EQ(total(&Counters::head_of_queue_discards), total(&Counters::transmit_discards));
    EXPECT_EQ(port("switch1:2").credits(0), link::Credits::buffer_blocks);
}

TEST_F(Deadlock, TheSwitchLifetimeClearsIt) {
    set_lifetimes({.in_switch = 12});
    jam();
    run(300s);
    EXPECT_THAT(traffic.results(job), flows_are(State::done));
    EXPECT_GT(total(&Counters::lifetime_discards), 0);
    EXPECT_EQ(total(&Counters::lifetime_discards), total(&Counters::transmit_discards));
}

TEST(Switch, AVlThatKeepsTimingOutIsStalledForAWhile) {
    Network net{"star:2"};
    net.set_lifetimes({.at_head = 8, .stall_count = 3}); // 1.05 ms
    link::Port& exit = net.port("switch1:2");
    exit.arbiter.program(link::Arbiter::low, {}); // so that no VL may send
    net.send({{"node1", "node2"}});
    net.run(3ms);
    EXPECT_EQ(exit.counters.head_of_queue_discards, 2);
    net.run(1ms);
    EXPECT_EQ(exit.counters.head_of_queue_discards, 64); // all that the flow has outstanding
    exit.arbiter = {};
    const unsigned during = net.send({{"node1", "node2"}}, {.bytes = 8});
    net.run(8ms);
    const unsigned after = net.send({{"node1", "node2"}}, {.bytes = 8});
    net.run(1us);
    EXPECT_THAT(net.traffic.results(during), flows_are(State::running));
    EXPECT_THAT(net.traffic.results(after), flows_are(State::done));
}

TEST(Switch, AStallEndsWithItsLinkOrItsLifetimes) {
    for (const bool by_link : {true, false}) {
        Network net{"star:2"};
        net.set_lifetimes({.at_head = 8, .stall_count = 3});
        link::Port& exit = net.port("switch1:2");
        exit.arbiter.program(link::Arbiter::low, {});
        net.send({{"node1", "node2"}});
        net.run(4ms);
        exit.arbiter = {};
        if (by_link) {
            exit.set_powered(false);
            exit.set_powered(true);
            for (const PortState state : {PortState::armed, PortState::active}) {
                exit.enter(state);
                net.port("node2:1").enter(state);
            }
        } else {
            net.set_lifetimes({});
        }
        const unsigned job = net.send({{"node1", "node2"}}, {.bytes = 8});
        net.run(1us);
        EXPECT_THAT(net.traffic.results(job), flows_are(State::done)) << by_link;
    }
}

TEST(Switch, AMulticastPacketThatCirclesDoesNotHoldUpTheTurn) {
    const Network net{"torus:4"};
    Mad members = make_smp(Method::set, SmAttribute::multicast_forwarding_table);
    members.set_entry<uint16_t>(0, 0b1110);
    for (unsigned number = 1; number <= 4; ++number) {
        ask(net.node(weft::format("switch{}", number)), members);
    }
    link::PacketPtr packet = net.fabric.scheduler().packets().make();
    static_cast<Headers&>(*packet) = {};
    packet->lrh.set(Lrh::dlid, Lid::first_multicast);
    packet->seal();
    net.port("node1:1").send(std::move(packet));
    EXPECT_EQ(net.fabric.shards().run_turn({}), link::Time{});
    EXPECT_GT(net.port("node3:1").counters.multicast_receive_packets, 100);
}

TEST(Switch, APacketLongerThanALinksMtuIsDiscardedThere) {
    Network net{"star:2"};
    change_port(net.node("switch1"), 2,
                [](PortInfo& info) { info.set(PortInfo::neighbor_mtu, Mtu::b2048); });
    const unsigned fitting = net.send({{"node1", "node2"}}, {.bytes = 4096, .mtu = Mtu::b2048});
    const unsigned oversize = net.send({{"node1", "node2"}}, {.bytes = 4096, .mtu = Mtu::b4096});
    net.run(60s);
    EXPECT_THAT(net.traffic.results(fitting), flows_are(State::done));
    EXPECT_THAT(net.traffic.results(oversize), flows_are(State::unreachable));
    EXPECT_EQ(net.port("switch1:2").counters.mtu_discards, 8);
}

class Partitions : public testing::Test, public Network {
  public:
    Partitions() : Network("star:3") {}

    State outcome(const std::string& from, const std::string& to) {
        const unsigned job = send({{from, to}}, {.bytes = 4096, .pkey = PKey{5}});
        run(60s);
        return traffic.results(job).at(0).state;
    }
    void enforce(unsigned number) const {
        change_port(node("switch1"), number, [](PortInfo& info) {
            info.set(PortInfo::checks_inbound, true);
            info.set(PortInfo::checks_outbound, true);
        });
    }
};

TEST_F(Partitions, ALimitedMemberReachesOnlyAFullOne) {
    set_pkeys("node1:1", {0x7fff, 0x8005});
    set_pkeys("node2:1", {0x7fff, 0x0005});
    set_pkeys("node3:1", {0x7fff, 0x0005});
    EXPECT_EQ(outcome("node2", "node1"), State::done);
    EXPECT_EQ(outcome("node1", "node3"), State::done);
    EXPECT_EQ(outcome("node2", "node3"), State::unreachable);
    EXPECT_EQ(node("node3").end_port(1).pkey_violations, 8);
}

TEST_F(Partitions, ASwitchStopsAHostThatClaimsMoreThanItWasGiven) {
    set_pkeys("node1:1", {0x8005});
    set_pkeys("node2:1", {0x8005});
    enforce(1);
    for (const uint16_t given : {0x8006, 0x0005}) { // another partition, and less of this one
        set_pkeys("switch1:1", {given});
        EXPECT_EQ(outcome("node1", "node2"), State::unreachable);
    }
    EXPECT_EQ(port("switch1:1").counters.receive_constraint_errors, 16);
    EXPECT_EQ(port("node2:1").counters.receive_packets, 0);
    set_pkeys("switch1:1", {0x8005});
    EXPECT_EQ(outcome("node1", "node2"), State::done);
}

TEST_F(Partitions, ASwitchSendsAHostNothingFromOtherPartitions) {
    set_pkeys("node1:1", {0x8005});
    set_pkeys("node2:1", {0x8005});
    set_pkeys("switch1:2", {0x8006});
    enforce(2);
    EXPECT_EQ(outcome("node1", "node2"), State::unreachable);
    EXPECT_EQ(port("switch1:2").counters.transmit_constraint_errors, 8);
    EXPECT_EQ(port("node2:1").counters.receive_packets, 0);
}

TEST(Traffic, AChangedByteIsNoticed) {
    struct Vandal : link::Monitor {
        void observe(link::Packet& packet) override {
            if (++seen == 20) {
                const std::vector<std::byte> zeros(packet.payload.size());
                packet.payload.assign(zeros);
            }
        }
        int seen = 0;
    };
    Network net{"star:2"};
    Vandal vandal;
    net.port("switch1:2").taps(link::Taps::outward).monitors.push_back(vandal);
    const unsigned job = net.send({{"node1", "node2"}}, {.bytes = 1 << 20});
    net.run(1ms);
    EXPECT_THAT(net.traffic.results(job), flows_are(State::corrupt));
    EXPECT_EQ(net.traffic.results(job).at(0).bytes, 65536);
}

TEST(Traffic, EndsWithAHostsPowerAndLeavesTheOthers) {
    Network net{"star:3,rate=line"};
    const unsigned job = net.send({{"node1", "node2"}, {"node1", "node3"}}, {.bytes = 4 << 20});
    net.run(50us);
    net.traffic.stop_using({net.index("node2")});
    net.node("node2").set_power(false);
    net.run(1s);
    EXPECT_EQ(net.traffic.results(job).at(0).state, State::stopped);
    EXPECT_EQ(net.traffic.results(job).at(1).state, State::done);
    EXPECT_THROW(net.send({{"node1", "node2"}}), std::invalid_argument);
}

} // namespace
} // namespace weft::test
