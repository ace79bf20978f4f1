// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Congestion control: who marks, how the sender hears of it, and what it then does.
#include "management/agents.hpp"
#include "subnet.hpp"
#include "support/congestion.hpp"

namespace weft::test {
namespace {

using wire::Bth;
using wire::CcAttribute;
using wire::Mad;
using wire::Method;

/// The tap marks the first host's packets, as a congested switch would.
struct Marked : Pair {
    void mark(unsigned packets) {
        tap.meddle = [packets](link::PacketPtr& packet, bool from_host) mutable {
            if (from_host && packets != 0) {
                --packets;
                packet->bth.set(Bth::fecn, true);
            }
        };
    }
    [[nodiscard]] size_t becns(wire::Opcode opcode) const {
        return std::ranges::count_if(tap.received, [=](const wire::Headers& each) {
            return each.bth.get(Bth::becn) && each.opcode() == opcode;
        });
    }
    /// A write of 101 packets has 100 gaps, in which 1,050 bytes take 42 ns at 200 Gb/s.
    double packet_times_for_each_gap() {
        const link::Time start = now;
        post(request(WEFT_OP_WRITE, 101 << 10));
        while (Driver::poll(from.cq).empty()) {
            run(20ns);
        }
        return static_cast<double>((now - start).count()) / 42 / 100;
    }

    static constexpr wire::Opcode cnp = wire::Opcode::congestion_notification;
};

TEST_F(Marked, ABecnRidesOnAnAckIfOneIsDueAndElseOnACnp) {
    connect();
    mark(3);
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 3 << 10)), succeeded());
    EXPECT_EQ(becns(cnp), 2);
    EXPECT_EQ(becns(opcode(wire::Service::rc, wire::Operation::acknowledge)), 1);
    EXPECT_EQ(a.function.resources()->egress(1).counters[WEFT_COUNTER_BECNS], 3);
    EXPECT_EQ(b.function.resources()->egress(1).counters[WEFT_COUNTER_FECNS], 3);
}

TEST_F(Marked, ADatagramsSenderIsToldToo) {
    connect(WEFT_QP_UD);
    post_receive();
    mark(1);
    EXPECT_THAT(perform(datagram(100)), succeeded());
    EXPECT_EQ(a.function.resources()->egress(1).counters[WEFT_COUNTER_BECNS], 1);
}

TEST_F(Marked, TheSenderWaitsAsItsTableSaysUntilItsTimerHasRunDown) {
    control_congestion(a.adapter, 1000);
    connect();
    mark(4);
    perform(request(WEFT_OP_WRITE, 4 << 10), 10us);
    EXPECT_NEAR(packet_times_for_each_gap(), 1 + 4, 0.05);
    run(2 * 1024us);
    EXPECT_NEAR(packet_times_for_each_gap(), 1 + 2, 0.05);
    run(2 * 1024us);
    EXPECT_LT(packet_times_for_each_gap(), 0.05); // this cable takes no time

    const Mad log = ask(a.adapter, make_cc_mad(Method::get, CcAttribute::log));
    using Log = wire::AdapterCongestionLog;
    using Event = wire::AdapterCongestionEvent;
    EXPECT_EQ(log.attribute<Log>(wire::congestion_log_offset).get(Log::events), 1);
    EXPECT_EQ(log.attribute<Event>(wire::congestion_log_offset + Log::size).get(Event::local_qp),
              from.qp.number);
}

TEST_F(Marked, AnotherQpIsSlowedOnlyIfControlIsBySl) {
    for (const bool is_by_sl : {false, true}) {
        control_congestion(a.adapter, 1000, is_by_sl);
        connect();
        mark(4);
        perform(request(WEFT_OP_WRITE, 4 << 10), 10us);
        connect();
        EXPECT_NEAR(packet_times_for_each_gap(), is_by_sl ? 5 : 0, 0.05);
    }
}

/// Two hosts on the first leaf and one on the second send to the second leaf's last.
TEST(Congestion, OnlyTheRootMarks) {
    Network net{"spine-leaf:8,leaves=2,spines=1,links=1,rate=10G"};
    for (const std::string name : {"switch1", "switch2", "switch3"}) {
        control_congestion(net.node(name), 0);
    }
    net.send({{"node1", "node8"}, {"node5", "node8"}, {"node6", "node8"}}, {.bytes = 2 << 20});
    net.run(1s);
    EXPECT_GT(net.port("switch3:2").counters.transmit_wait, 1'000'000);
    const auto events = [&](const std::string& name) {
        return net.node(name).end_port(0).congestion->events;
    };
    EXPECT_GT(events("switch2"), 1000);
    EXPECT_EQ(events("switch1") + events("switch3"), 0);
    EXPECT_TRUE(net.node("switch2").end_port(0).congestion->congested.has(4));
}

TEST(Congestion, AKeyGuardsSetsAndItsLeaseRunsOut) {
    using Info = wire::CongestionKeyInfo;
    Network net{"star:1"};
    const auto is_answered = [&](Mad mad) {
        return management::process(net.node("node1"), {mad, 1}) == management::Outcome::responded;
    };
    Info info;
    info.set(Info::key, 7);
    info.set(Info::protects, true);
    info.set(Info::lease, 2);
    Mad set = make_cc_mad(Method::set, CcAttribute::key_info);
    set.set_attribute(info);
    const Mad get = make_cc_mad(Method::get, CcAttribute::key_info);
    EXPECT_TRUE(is_answered(set));
    EXPECT_FALSE(is_answered(get));
    net.run(3s);
    EXPECT_FALSE(is_answered(set));
    EXPECT_EQ(ask(net.node("node1"), get).attribute<Info>().get(Info::violations), 2);
    set.set(Mad::cc_key, 7);
    EXPECT_TRUE(is_answered(set));
}

} // namespace
} // namespace weft::test
