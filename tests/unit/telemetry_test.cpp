// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Following a message, decoding it, and the timeline.
#include "base/format.hpp"
#include "subnet.hpp"
#include "telemetry/decode.hpp"
#include "telemetry/message_trace.hpp"
#include "telemetry/timeline.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;

/// The parameter is the number of shards.
struct Telemetry : testing::TestWithParam<uint32_t> {
    [[nodiscard]] std::vector<std::string> journeys(const telemetry::MessageTrace& trace) const {
        std::vector<std::string> all;
        for (const auto& [size, hops] : trace.journeys()) {
            all.push_back(
                weft::format("{}, {}:", telemetry::name_of(hops[0].headers.opcode()), size));
            for (const telemetry::MessageTrace::Hop& hop : hops) {
                all.back() += ' ' + net.fabric.topology().name_of(hop.port);
            }
        }
        return all;
    }

    Network net{"spine-leaf:4,leaves=2,spines=1,links=1", GetParam()};
};
INSTANTIATE_TEST_SUITE_P(WholeAndDivided, Telemetry, testing::Values(1, 4));

TEST_P(Telemetry, AMessageIsFollowedThereAndItsAnswerBackAmongOtherTraffic) {
    net.send({{"node2", "node3"}, {"node1", "node4"}, {"node3", "node1"}}, {.bytes = 1 << 20});
    const telemetry::MessageTrace trace{net.fabric, 1, net.end("node1:1"), net.end("node3:1"), 1s};
    net.send({{"node1", "node3"}}, {.bytes = 40'000, .message_size = 20'000});
    net.run(1ms);
    const std::string there = " node1:1 switch1:3 switch3:2 switch2:1";
    EXPECT_THAT(journeys(trace),
                ElementsAre("RC RDMA WRITE First, 4096:" + there,
                            "RC RDMA WRITE Middle, 4096:" + there,
                            "RC RDMA WRITE Last, 3616:" + there,
                            "RC Acknowledge, 0: node3:1 switch2:3 switch3:1 switch1:1"));
    EXPECT_TRUE(trace.is_complete());
    EXPECT_EQ(trace.packets(), 6);

    const auto headers = telemetry::decode(trace.journeys()[0].hops[0].headers);
    ASSERT_EQ(headers.size(), 3);
    EXPECT_THAT(headers[0].fields,
                testing::Contains(testing::Pair("DLID", std::to_string(raw(net.lid("node3"))))));
    EXPECT_THAT(headers[2].fields, testing::Contains(testing::Pair("DMALen", "20000")));

    net.send({{"node1", "node3"}}, {.bytes = 1 << 20});
    net.run(1ms);
    EXPECT_THAT(net.traffic.results({}), flows_are(hosts::Flow::State::done));
}

TEST_P(Telemetry, AMessageThatIsLostIsFollowedAsFarAsItGets) {
    net.route("switch3", "node3", switching::LinearTable::no_route);
    const telemetry::MessageTrace trace{net.fabric, 1, net.end("node1:1"), net.end("node3:1"),
                                        10ms};
    net.send({{"node1", "node3"}}, {.bytes = 8, .message_size = 8});
    net.run(5ms);
    EXPECT_FALSE(trace.is_over());
    net.run(6ms);
    EXPECT_TRUE(trace.is_over() && !trace.is_complete());
    EXPECT_THAT(journeys(trace), ElementsAre("RC RDMA WRITE Only, 8: node1:1 switch1:3"));
}

TEST_P(Telemetry, TheTimelineHasEachThingOnce) {
    std::vector<std::string> seen;
    const telemetry::Timeline timeline{
        net.fabric, [&](const auto& event) {
            seen.push_back(weft::format("{} {} {}", event.kind, event.place, event.text));
        }};
    net.node("switch1").end_port(0).sm_lid = net.lid("node1");
    net.fabric.set_plugged(net.end("node2:1"), false);
    net.run(3s); // in which the trap is repeated
    net.fabric.set_plugged(net.end("node2:1"), true);
    net.sweep();
    net.run(1s);
    const std::string trap = "trap switch1 trap 128: the state of a link has changed";
    EXPECT_THAT(seen, testing::UnorderedElementsAre(
                          "link switch1:2 the link to node2:1 is down", trap, trap,
                          "link switch1:2 the link to node2:1 is Active at 4xHDR",
                          testing::StartsWith("sweep  a subnet manager has set ")));
}

} // namespace
} // namespace weft::test
