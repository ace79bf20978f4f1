// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Adaptive routing: the switches' choices and news, and the order in which an HCA executes.
#include "base/format.hpp"
#include "subnet.hpp"
#include "topology/tiers.hpp"

namespace weft::test {
namespace {

using hosts::Flow;
using wire::Bth;

/// Its tables send everything by the lowest port, so by the first spine.
struct Adaptive : testing::Test {
    explicit Adaptive(
        const std::string& topology = "spine-leaf:8,leaves=2,spines=4,links=1,rate=10G")
        : net(topology) {
        net.fabric.route_adaptively(1);
        net.run(1s);
    }
    [[nodiscard]] uint64_t through(const std::string& spine) const {
        return net.port(spine + ":2").counters.transmit_packets;
    }

    Network net;
};

TEST_F(Adaptive, FourFlowsGetFourSpinesAndOtherSlsKeepToTheTable) {
    const std::vector<std::pair<std::string, std::string>> pairs{
        {"node1", "node5"}, {"node2", "node6"}, {"node3", "node7"}, {"node4", "node8"}};
    const auto slowest = [&](uint8_t sl) {
        const unsigned job = net.send(pairs, {.bytes = 4 << 20, .sls = {.usual = sl}});
        net.run(1s);
        const auto results = net.traffic.stop(job);
        EXPECT_THAT(results, flows_are(Flow::State::done));
        return std::ranges::max(results, {}, &hosts::Traffic::Result::duration).duration;
    };
    const uint64_t before = through("switch6");
    EXPECT_GT(slowest(1), 13ms);
    EXPECT_EQ(through("switch6"), before);
    EXPECT_LT(slowest(0), 3600us); // 4 MiB take 3.36 ms at 10 Gb/s
    for (const std::string spine : {"switch3", "switch4", "switch5", "switch6"}) {
        EXPECT_GT(through(spine), 900) << spine;
    }
}

struct AdaptiveTree : Adaptive {
    AdaptiveTree() : Adaptive("fat-tree:16,levels=3,rate=10G") {}
    void send_all_to_all() {
        std::vector<std::pair<std::string, std::string>> pairs;
        pairs.reserve(16 * 15);
        for (unsigned pair = 0; pair < 16 * 15; ++pair) {
            pairs.emplace_back(weft::format("node{}", 1 + (pair % 16)),
                               weft::format("node{}", 1 + ((pair + 1 + (pair / 16)) % 16)));
        }
        const unsigned job = net.send(pairs, {.bytes = 32 << 10, .message_size = 16 << 10});
        net.run(100ms);
        EXPECT_THAT(net.traffic.stop(job), flows_are(Flow::State::done));
        EXPECT_EQ(net.total(&link::Counters::transmit_discards), 0);
        EXPECT_EQ(net.total(&link::Counters::relay_errors), 0);
    }
};

/// No manager writes a table meanwhile, and the time is too short for any retry.
TEST_F(AdaptiveTree, NewsOfDeadLinksSpreadsAndNothingIsSentTheirWay) {
    net.fabric.set_plugged(net.end("switch1:3"), false);
    net.node("switch17").set_power(false);
    net.run(20us);
    send_all_to_all();
}

TEST_F(AdaptiveTree, ALinkThatComesBackIsUsedAgain) {
    const link::Port& uplink = net.port("switch1:4");
    net.fabric.set_plugged(net.end("switch1:4"), false);
    net.run(1s);
    net.fabric.set_plugged(net.end("switch1:4"), true);
    net.sweep();
    net.run(1s);
    const link::Counters before = uplink.counters;
    send_all_to_all();
    EXPECT_GT(uplink.counters.transmit_words, before.transmit_words + 50'000);
    EXPECT_GT(uplink.counters.receive_words, before.receive_words + 50'000);
}

TEST(AdaptiveSls, AreReadOrRefused) {
    const fabric::Topology tree = fabric::generate("fat-tree:16");
    EXPECT_EQ(parse_adaptive_sls("0, 15", tree), 0x8001);
    EXPECT_EQ(parse_adaptive_sls("All", tree), 0xffff);
    EXPECT_EQ(parse_adaptive_sls("none", tree), 0);
    EXPECT_THROW(parse_adaptive_sls("16", tree), std::invalid_argument);
    EXPECT_THROW(parse_adaptive_sls("0", fabric::generate("torus:4")), std::invalid_argument);
}

/// The tap marks packets as a switch would, and keeps one back.
struct Overtaking : Pair {
    void hold_back(bool from_host, unsigned which) {
        tap.meddle = [this, from_host, which, seen = 0U](link::PacketPtr& packet,
                                                         bool outward) mutable {
            packet->bth.set(Bth::adaptive, true);
            if (outward == from_host && seen++ == which) {
                late = std::move(packet);
            }
        };
    }
    static uint64_t count(const End& end, weft_counter counter) {
        return end.driver.function.resources()->egress(1).counters.at(counter);
    }

    link::PacketPtr late;
};

TEST_F(Overtaking, TheLastByteChangesLastAndNothingIsSentAgain) {
    connect();
    const size_t length = 20 << 10;
    const std::vector<std::byte> before(to.region.bytes.begin(), to.region.bytes.begin() + length);
    hold_back(true, 0);
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, length)), testing::IsEmpty());
    EXPECT_TRUE(std::ranges::equal(before, to.region.bytes.first(length)));
    tap.pass(std::move(late), true);
    run();
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
    EXPECT_TRUE(regions_agree(length));
    EXPECT_EQ(tap.sent.size(), 20);
    EXPECT_EQ(count(to, WEFT_COUNTER_EARLY_PACKETS), 19);
}

TEST_F(Overtaking, ResponsesAndAnAckWaitForAnEarlierResponse) {
    connect();
    hold_back(false, 3);
    post(request(WEFT_OP_READ, 10 << 10));
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 0)), testing::IsEmpty());
    tap.pass(std::move(late), false);
    run();
    EXPECT_THAT(statuses(Driver::poll(from.cq)),
                testing::ElementsAre(WEFT_WC_SUCCESS, WEFT_WC_SUCCESS));
    EXPECT_TRUE(regions_agree(10 << 10));
    EXPECT_EQ(tap.sent.size(), 2);
}

TEST_F(Overtaking, AGapThatStaysIsALoss) {
    connect();
    hold_back(true, 1);
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 5 << 10), 600us), succeeded());
    EXPECT_TRUE(regions_agree(5 << 10));
    EXPECT_EQ(count(from, WEFT_COUNTER_SEQUENCE_NAKS), 1);
}

TEST_F(Overtaking, SoIsOneThatFillsTheWindow) {
    connect();
    hold_back(true, 1);
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, region_size)), succeeded());
    EXPECT_TRUE(regions_agree(region_size));
    EXPECT_EQ(count(to, WEFT_COUNTER_EARLY_PACKETS), hca::limits::early_packets_of_a_qp);
    EXPECT_EQ(b.function.resources()->early_packets, 0);
}

} // namespace
} // namespace weft::test
