// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The simulator's workloads. tests/lab/test_sim.py has its figures, under OpenSM.
#include "base/format.hpp"
#include "simulator/simulator.hpp"
#include "subnet.hpp"

namespace weft::test {
namespace {

using simulator::Outcome;
using simulator::Simulator;

struct Simulated {
    Simulated(unsigned hosts, const simulator::Demand& demand)
        : net(weft::format("star:{}", hosts)) {
        Simulator::Settings settings{.demand = demand};
        for (uint32_t node = 1; node <= hosts; ++node) {
            settings.hosts.push_back(node);
        }
        run.emplace(net.fabric, settings);
        while (run.value().advance(1000)) {
        }
    }

    Network net;
    std::optional<Simulator> run;
};

/// With the times that all the hosts together send the data, for 2, 5 and 8 of them.
TEST(Simulator, EachWorkloadEndsHavingSentWhatItsAlgorithmMust) {
    constexpr uint64_t bytes = 640 << 10;
    for (const auto& [name, times] :
         std::initializer_list<std::pair<const char*, std::array<int, 3>>>{
             {"permutation", {2, 5, 8}},
             {"incast", {1, 4, 7}},
             {"all-to-all", {2, 20, 56}},
             {"ring-allreduce", {2, 8, 14}},
             {"tree-allreduce", {2, 8, 14}},
             {"doubling-allreduce", {2, 10, 24}},
             {"switch-allreduce", {2, 5, 8}}}) {
        for (size_t at = 0; const unsigned hosts : {2, 5, 8}) {
            Simulated done{hosts, {name, bytes}};
            EXPECT_THAT(done.run.value().workload().outcomes(),
                        testing::Each(testing::Field(&Outcome::state, Outcome::State::done)));
            const double sent =
                4.0 * static_cast<double>(done.net.total(&link::Counters::transmit_words)) / 2;
            EXPECT_NEAR(sent / bytes / times.at(at++), 1.005, 0.005) << name << " on " << hosts;
        }
    }
}

/// The subnet manager is asked only for those paths. Any other gets an SL that is discarded here.
TEST(Simulator, EachWorkloadUsesThePathsThatItNamesAtTheirSls) {
    for (const char* name : simulator::workload_names) {
        for (const unsigned hosts : {2, 5, 8}) {
            Network net{weft::format("star:{}", hosts)};
            Simulator::Settings settings{.sls = {.usual = 2}, .demand = {name, 64 << 10}};
            const hosts::Peers peers = peers_in(settings.demand, hosts);
            for (uint32_t rank = 0; rank < hosts; ++rank) {
                settings.hosts.push_back(rank + 1);
                net.fabric.node(rank + 1).port(1).set_sl_to_vl(0,
                                                               link::SlToVl{0x00ff'ffff'ffff'ffff});
                for (const uint32_t peer : peers.at(rank)) {
                    settings.sls.paths.push_back({rank, peer, 1});
                }
            }
            std::ranges::sort(settings.sls.paths);
            Simulator run{net.fabric, settings};
            while (run.advance(1000)) {
            }
            EXPECT_THAT(run.workload().outcomes(),
                        testing::Each(testing::Field(&Outcome::state, Outcome::State::done)))
                << name << " on " << hosts;
        }
    }
}

TEST(Simulator, LatenciesAreKeptWithinTheirError) {
    simulator::Latencies latencies;
    EXPECT_FALSE(latencies.quantile(0.5));
    for (int64_t time = 1; time <= 100'000; ++time) {
        latencies.add(link::Time{time});
    }
    for (const double share : {0.00001, 0.003, 0.00513, 0.5, 0.99, 1.0}) {
        EXPECT_NEAR(latencies.quantile(share).value().count(), share * 1e5, share * 400) << share;
    }
}

} // namespace
} // namespace weft::test
