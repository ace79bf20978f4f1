// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A fabric that is divided among threads behaves as one that is whole.
#include "base/format.hpp"
#include "simulator/simulator.hpp"
#include "subnet.hpp"
#include "support/congestion.hpp"
#include "telemetry/readers.hpp"
#include "workload/generators.hpp"

namespace weft::test {
namespace {

using link::Counters;
using link::PortState;

std::vector<faults::Fault> read_faults(const Network& net, const std::vector<std::string>& lines) {
    std::vector<faults::Fault> all;
    all.reserve(lines.size());
    for (const std::string& line : lines) {
        all.push_back(faults::read_fault(split(line, " "), {net.fabric.topology()}));
    }
    return all;
}

std::vector<Counters> counters_of(const Network& net) {
    std::vector<Counters> all;
    for (const fabric::PortId end : net.fabric.topology().cabled_ports()) {
        all.push_back(net.fabric.port(end).current_counters());
    }
    return all;
}

TEST(Team, DoesEachPartOnceInEachRunAndPassesOnWhatOneThrows) {
    std::array<unsigned, 3> runs{};
    Team team{runs.size(), [&](unsigned part) {
                  if (++runs[part] == 1000 && part == 2) {
                      throw std::range_error("the thousandth");
                  }
              }};
    for (unsigned count = 1; count < 1000; ++count) {
        team.run();
        ASSERT_THAT(runs, testing::Each(count));
    }
    EXPECT_THROW(team.run(), std::range_error);
}

struct Case {
    std::string topology;
    std::string workload;
    std::vector<std::string> faults;
    enum : uint8_t { plain, adaptive, controlled, quick } feature = plain;
};

/// Every operation's end, the latencies, and every port's counters.
auto simulate_in_shards(const Case& wanted, uint32_t shards) {
    Network net{wanted.topology, shards};
    if (wanted.feature == Case::adaptive) {
        net.fabric.route_adaptively(UINT16_MAX);
    }
    simulator::Simulator::Settings settings{.faults = read_faults(net, wanted.faults),
                                            .limit = 2s,
                                            .is_quick = wanted.feature == Case::quick};
    for (uint32_t node = 0; node < net.fabric.topology().nodes().size(); ++node) {
        if (wanted.feature == Case::controlled) {
            control_congestion(net.fabric.node(node), 50, false);
        }
        if (net.fabric.topology().nodes()[node].is_adapter()) {
            settings.hcas.push_back(node);
        }
    }
    const auto hosts = static_cast<uint32_t>(settings.hcas.size());
    workload::Job& job = settings.jobs.emplace_back(
        wanted.workload, workload::generate(wanted.workload, {hosts, 512 << 10}));
    for (uint32_t rank = 0; rank < hosts; ++rank) {
        job.places.push_back({rank, rank});
    }
    simulator::Simulator run{net.fabric, std::move(settings)};
    while (run.advance(1000)) {
    }
    std::vector<link::Time> ends;
    for (const simulator::JobRun::Timing& timing : run.runs().front().timings()) {
        EXPECT_EQ(timing.state, simulator::JobRun::State::done);
        ends.push_back(timing.end);
    }
    return std::tuple{ends, run.latencies().counts, counters_of(net)};
}

TEST(Shards, ASimulationGivesTheSameResultInAnyNumberOfThem) {
    const std::string tree = "spine-leaf:6,leaves=3,spines=2,links=1";
    for (const Case& each : std::initializer_list<Case>{
             {"fat-tree:16,levels=3", "permutation"},
             {"star:5", "incast"},
             {tree + ",optical,length=100m", "all-to-all"},
             {tree + ",optical,length=100m", "ring-allreduce", {}, Case::adaptive},
             {tree, "ring-allreduce"},
             {tree, "switch-allreduce"},
             {tree, "all-to-all", {}, Case::quick},
             {tree, "incast", {}, Case::controlled},
             {tree + ",link=ethernet", "incast"},
             {tree, "permutation", {"link-down switch4:1 at=3us for=4us"}, Case::adaptive},
             {tree,
              "permutation",
              {"flap switch4:2 down=1ms up=1ms at=2us count=2",
               "degrade switch4:3 width=1x at=5us"}},
             {tree,
              "all-to-all",
              {"loss switch4 rate=1%", "duplicate switch1 rate=2%",
               "delay switch2 time=1us rate=5%", "bit-errors node6 rate=1e-7"}}}) {
        SCOPED_TRACE(each.topology + ' ' + each.workload + ' ' +
                     testing::PrintToString(each.faults));
        const auto whole = simulate_in_shards(each, 1);
        EXPECT_TRUE(simulate_in_shards(each, 2) == whole);
        EXPECT_TRUE(simulate_in_shards(each, 3) == whole);
    }
}

/// In real time. Each shard has one leaf, and the first has the spine.
struct DividedFabric : testing::Test {
    static constexpr const char* shape = "spine-leaf:4,leaves=2,spines=1,links=1";
    Network net{shape, 2};
    faults::Faults faults{net.fabric};
};

TEST_F(DividedFabric, CarriesTheSamePacketsAsAWholeOne) {
    Network whole{shape};
    ASSERT_NE(net.fabric.crossing_at(net.end("switch2:3")), nullptr);
    for (Network* each : {&whole, &net}) {
        const unsigned job = each->send({{"node1", "node3"}, {"node4", "node2"}},
                                        {.bytes = 3 << 20, .message_size = 1 << 20});
        each->run(1ms);
        EXPECT_THAT(each->traffic.results(job), flows_are(hosts::Flow::State::done));
    }
    for (const link::Counter counter : {&Counters::transmit_packets, &Counters::receive_words}) {
        EXPECT_NEAR(net.total(counter), whole.total(counter), whole.total(counter) / 100.0);
    }
}

TEST_F(DividedFabric, ALinkChangesAtBothEndsAndGoesDownOnlyOnce) {
    const auto states = [&] {
        net.run(1us);
        return std::pair{net.port("switch2:3").state(), net.port("switch3:2").state()};
    };
    net.port("switch2:3").set_disabled(true);
    EXPECT_EQ(states(), std::pair(PortState::down, PortState::down));
    net.port("switch2:3").set_disabled(false);
    EXPECT_EQ(states(), std::pair(PortState::init, PortState::init));
    net.fabric.change_cable(net.end("switch3:2"),
                            {.rates = link::Rates::up_to(link::x1, link::edr)});
    EXPECT_EQ(states(), std::pair(PortState::init, PortState::init));
    for (const char* name : {"switch2:3", "switch3:2"}) {
        EXPECT_EQ(net.port(name).active().widths, link::x1);
        EXPECT_EQ(net.port(name).counters.link_downs, 2);
    }
}

TEST_F(DividedFabric, ALinkGetsAllItsRatesBackInOneTraining) {
    const auto widths = [&] {
        net.run(1us);
        return std::pair{net.port("switch2:3").active().widths,
                         net.port("switch3:2").active().widths};
    };
    const auto both =
        read_faults(net, {"degrade switch2:3 width=1x", "degrade switch3:2 width=1x"});
    std::vector<unsigned> numbers = faults.add(both);
    EXPECT_EQ(widths(), std::pair(link::x1, link::x1));
    faults.clear(numbers);
    EXPECT_EQ(widths(), std::pair(link::x4, link::x4));
    numbers = faults.add(both);
    faults.clear({numbers[0]});
    EXPECT_EQ(widths(), std::pair(link::x1, link::x1));
    faults.clear({numbers[1]});
    EXPECT_EQ(widths(), std::pair(link::x4, link::x4));

    net.fabric.change_cable(net.end("switch3:2"),
                            {.rates = link::Rates::up_to(link::x1, link::edr)});
    EXPECT_EQ(widths(), std::pair(link::x1, link::x1));
    const uint64_t downs = net.port("switch2:3").counters.link_downs;
    net.fabric.change_cable(net.end("switch3:2"),
                            {.rates = link::Rates::up_to(link::x4, link::edr)});
    EXPECT_EQ(widths(), std::pair(link::x4, link::x4));
    EXPECT_EQ(net.port("switch2:3").counters.link_downs, downs + 1);
}

/// However wide the window has opened, a stalled receiver stops the sender, and nothing is lost.
TEST_F(DividedFabric, BackPressureCrossesAndAllCreditComesBack) {
    const unsigned job =
        net.send({4, {"node1", "node3"}}, {.bytes = 16 << 20, .message_size = 1 << 20});
    net.run(1us, 20);
    const unsigned stall = faults.add(read_faults(net, {"stall node3 direction=in"})).front();
    net.run(100ms);
    EXPECT_GT(net.port("switch3:2").current_counters().transmit_wait, 0);
    EXPECT_THAT(net.traffic.results(job), flows_are(hosts::Flow::State::running));
    faults.clear({stall});
    net.run(100ms);
    EXPECT_THAT(net.traffic.results(job), flows_are(hosts::Flow::State::done));
    EXPECT_EQ(net.total(&Counters::transmit_discards), 0);
    EXPECT_EQ(net.port("switch3:2").blocks_in_use(0), 0);
}

TEST_F(DividedFabric, AReadingShowsWhatVanishesOnACrossingAndNothingThatIsOnItsWay) {
    const auto missing = [&] {
        const telemetry::Reading reading = telemetry::read_ports(net.fabric);
        const telemetry::PortReading& port = *reading.find(net.end("switch3:2"));
        return port.counters.transmit_packets - port.packets_arrived;
    };
    net.send({{"node1", "node3"}});
    for (unsigned turns = 0; turns < 8; ++turns) {
        net.run(1us, 1);
        EXPECT_EQ(missing(), 0);
    }
    faults.add(read_faults(net, {"black-hole switch2:3 direction=in"}));
    net.run(1us, 8);
    EXPECT_EQ(missing(), faults.find(1).hits());
    EXPECT_GT(missing(), 0);
}

TEST(Shards, AnEthernetIncastIsPausedAcrossThemAndLosesNothing) {
    Network net{"spine-leaf:6,leaves=3,spines=1,links=1,link=ethernet,ecn=off", 3};
    faults::Faults faults{net.fabric};
    faults.add(read_faults(net, {"slow node6 rate=10G direction=in"}));
    const unsigned job = net.send({{"node1", "node6"}, {"node2", "node6"}, {"node3", "node6"}},
                                  {.bytes = 8 << 20, .message_size = 1 << 20});
    net.run(1s);
    EXPECT_THAT(net.traffic.results(job), flows_are(hosts::Flow::State::done));
    EXPECT_GT(net.port("switch4:3").counters.pauses_received, 0);
    EXPECT_EQ(net.total(&Counters::buffer_overruns), 0);
}

} // namespace
} // namespace weft::test
