// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A cable that is given a low rate must behave as the real one does, only more slowly.
#include "base/format.hpp"
#include "faults/faults.hpp"
#include "hosts/patterns.hpp"
#include "subnet.hpp"
#include "topology/parse.hpp"

namespace weft::test {
namespace {

using hosts::Flow;
using link::Counters;

class SlowedFabric : public testing::TestWithParam<std::tuple<const char*, uint32_t>>,
                     public Network {
  protected:
    static constexpr int hosts = 32;

    SlowedFabric()
        : Network(weft::format("spine-leaf:{},rate={}", hosts, std::get<0>(GetParam())),
                  std::get<1>(GetParam())) {
        set_lifetimes({.in_switch = 18, .at_head = 16, .stall_count = 7}); // OpenSM's
    }

    void inject(const std::string& words) {
        faults.add({faults::read_fault(split(words, " "), {fabric.topology()})}, 0);
    }

    faults::Faults faults{fabric};
};

INSTANTIATE_TEST_SUITE_P(RatesAndShards, SlowedFabric,
                         testing::Values(std::tuple{"line", 1}, std::tuple{"100M", 1},
                                         std::tuple{"1M", 1}, std::tuple{"100M", 2},
                                         std::tuple{"1M", 2}));

TEST_P(SlowedFabric, AnIncastLosesNothingAndSendsNothingTwice) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (int host = 2; host <= hosts; ++host) {
        pairs.emplace_back(weft::format("node{}", host), "node1");
    }
    const unsigned job = send(pairs, {.bytes = 512 << 10});
    run(200s);
    EXPECT_THAT(traffic.results(job), flows_are(Flow::State::done));
    EXPECT_EQ(total(&Counters::transmit_discards), 0);
    EXPECT_EQ(port("node1:1").counters.receive_packets, (hosts - 1) * 128);
}

TEST_P(SlowedFabric, AnAllToAllSendsNothingTwice) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const auto& [from, to] : hosts::make_pairs("all-to-all", 12, 0)) {
        pairs.emplace_back(weft::format("node{}", from + 1), weft::format("node{}", to + 1));
    }
    const unsigned job = send(pairs, {.bytes = 64 << 10});
    run(200s);
    EXPECT_THAT(traffic.results(job), flows_are(Flow::State::done));
    EXPECT_LT(4 * port("node1:1").counters.transmit_words, 11 * (65 << 10));
}

TEST_P(SlowedFabric, AStalledVlStillTimesOutBesideOneThatIsBusy) {
    inject("stall node2 lane=0");
    const unsigned stuck = send({{"node1", "node2"}});
    const unsigned busy =
        send({{"node3", "node2"}, {"node4", "node2"}}, {.bytes = 2 << 20, .sls = {.usual = 1}});
    run(20s * std::get<1>(GetParam())); // shards take twice as long to be sure
    EXPECT_GT(port("switch1:2").counters.transmit_discards, 0);
    EXPECT_THAT(traffic.results(stuck), flows_are(Flow::State::unreachable));
    run(30s);
    EXPECT_THAT(traffic.results(busy), flows_are(Flow::State::done));
}

TEST_P(SlowedFabric, APeerThatHasGoneIsStillGivenUp) {
    inject("black-hole node32");
    const unsigned job = send({{"node1", "node32"}}, {.bytes = 8});
    run(20s);
    EXPECT_THAT(traffic.results(job), flows_are(Flow::State::unreachable));
}

} // namespace
} // namespace weft::test
