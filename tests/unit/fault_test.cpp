// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Faults, from their words to what the verbs, events and counters say.
#include "base/format.hpp"
#include "faults/faults.hpp"
#include "subnet.hpp"
#include "topology/parse.hpp"

namespace weft::test {
namespace {

using faults::Injection;
using hosts::Flow;
using link::Counters;
using testing::ElementsAre;
using testing::HasSubstr;

const Injection& inject(faults::Faults& faults, const fabric::Fabric& fabric,
                        const std::string& words) {
    const faults::Setting setting{fabric.topology(), {1, 2}};
    return faults.find(faults.add({read_fault(split(words, " "), setting)}).front());
}

struct Faulty : testing::Test {
    const Injection& add(const std::string& words) { return inject(faults, net.fabric, words); }
    void send(uint64_t bytes, uint8_t sl = 0) {
        net.send({{"node1", "node2"}}, {.bytes = bytes, .sls = {.usual = sl}});
    }
    [[nodiscard]] Counters& counters(const std::string& port) const {
        return net.port(port).current_counters();
    }

    Network net{"star:3"};
    faults::Faults faults{net.fabric};
};

TEST_F(Faulty, LossIsCountedByTheReceiverAndEndsWithItsCount) {
    const Injection& loss = add("loss node2 rate=10% direction=in count=7");
    send(4 << 20);
    net.run(10s);
    EXPECT_THAT(net.traffic.results({}), flows_are(Flow::State::done));
    EXPECT_EQ(loss.state(), Injection::State::over);
    EXPECT_EQ(counters("node2:1").receive_errors, 7);
    EXPECT_EQ(net.total(&Counters::receive_errors), 7);
    EXPECT_EQ(net.total(&Counters::symbol_errors), 0);
    EXPECT_TRUE(net.port("switch1:2").is_clear()); // so it is as fast as before
}

TEST_F(Faulty, BitErrorsComeAtTheirRateAndTheCrcsCatchEach) {
    const Injection& noise = add("bit-errors node1 rate=2e-6 direction=out");
    send(8 << 20);
    net.run(100s);
    EXPECT_THAT(net.traffic.results({}), flows_are(Flow::State::done));
    const Counters& at_switch = counters("switch1:1");
    const double due = 2e-6 * 32 * counters("node1:1").transmit_words;
    EXPECT_NEAR(at_switch.symbol_errors, due, 4 * std::sqrt(due));
    EXPECT_EQ(at_switch.receive_errors, noise.hits());
    EXPECT_NEAR(at_switch.link_recoveries, at_switch.symbol_errors / 64.0, 1.5);
    EXPECT_EQ(counters("node1:1").link_recoveries, at_switch.link_recoveries);
    EXPECT_EQ(at_switch.link_integrity_errors, 0);
}

TEST(Faults, TheSameSeedLosesTheSamePackets) {
    const auto outcome = [](const char* seed) {
        Network net{"star:3"};
        faults::Faults faults{net.fabric};
        inject(faults, net.fabric, weft::format("loss node1 rate=5% seed={}", seed));
        net.send({{"node1", "node2"}}, {.bytes = 2 << 20});
        net.run(100s);
        return net.port("switch1:1").counters;
    };
    EXPECT_EQ(outcome("1"), outcome("1"));
    EXPECT_NE(outcome("1"), outcome("2"));
}

TEST_F(Faulty, AStalledVlWaitsLosesNothingAndLeavesTheOthers) {
    add("stall node2 lane=1 for=50ms");
    send(1 << 20, 1);
    send(1 << 20, 2);
    net.run(40ms);
    EXPECT_EQ(net.traffic.results(1).front().bytes, 0);
    EXPECT_THAT(net.traffic.results(2), flows_are(Flow::State::done));
    EXPECT_GT(counters("switch1:2").transmit_wait, 39'000'000);
    net.run(20ms);
    EXPECT_THAT(net.traffic.results({}), flows_are(Flow::State::done));
    EXPECT_EQ(net.total(&Counters::transmit_discards), 0);
}

TEST_F(Faulty, ASlowReceiverSetsThePace) {
    add("slow node2 rate=80M");
    send(1'000'000);
    net.run(1s);
    EXPECT_NEAR(net.traffic.results(1).front().duration / 1ms, 100, 2);
    EXPECT_GT(counters("switch1:2").transmit_wait, 50'000'000);
}

TEST_F(Faulty, ADelayIsAddedEachWay) {
    add("delay node2 time=3ms");
    send(8);
    net.run(1s);
    EXPECT_EQ(net.traffic.results(1).front().duration, 6ms);
}

TEST_F(Faulty, ABlackHoleStartsAfterItsPacketsAndCountsNothing) {
    add("black-hole switch1:2 direction=out after=5");
    send(1 << 20);
    net.run(100s);
    EXPECT_THAT(net.traffic.results({}), flows_are(Flow::State::unreachable));
    EXPECT_EQ(counters("node2:1").receive_packets, 5);
    EXPECT_EQ(net.total(&Counters::receive_errors) + net.total(&Counters::transmit_discards), 0);
}

TEST_F(Faulty, ALinkFlapsAsOftenAsItIsTold) {
    const Injection& flap = add("flap node1 at=1s down=10ms up=90ms count=3");
    net.run(999ms);
    EXPECT_EQ(flap.state(), Injection::State::waiting);
    net.run(206ms);
    EXPECT_EQ(net.port("node1:1").state(), link::PortState::down);
    net.run(10s);
    EXPECT_EQ(net.port("node1:1").state(), link::PortState::init);
    EXPECT_EQ(counters("switch1:1").link_downs, 3);
}

TEST_F(Faulty, AFaultEndsAtItsTimeThoughItsLastHitWouldLast) {
    const Injection& flap = add("flap node1 down=10s count=1 for=1s");
    net.run(1100ms);
    EXPECT_EQ(flap.state(), Injection::State::over);
    EXPECT_EQ(net.port("node1:1").state(), link::PortState::init);
}

TEST_F(Faulty, FaultsThatOverlapEachHoldUntilTheirOwnEnd) {
    const auto rate = [this] { return fabric::to_string(net.port("node1:1").active()); };
    add("degrade node1 width=1x for=1s");
    add("degrade switch1:1 speed=QDR for=2s");
    EXPECT_EQ(rate(), "1xQDR");
    net.run(1500ms);
    EXPECT_EQ(rate(), "4xQDR");
    add("dead-switch switch1 for=1s");
    add("dead-switch switch1 for=2s");
    net.run(1500ms);
    EXPECT_FALSE(net.node("switch1").has_power());
    net.run(1s);
    EXPECT_EQ(net.port("node1:1").state(), link::PortState::init);
    EXPECT_EQ(rate(), "4xHDR");
}

TEST_F(Faulty, AMistakeIsNamed) {
    for (const auto& [words, cause] : std::initializer_list<std::pair<const char*, const char*>>{
             {"", "starts with one of loss,"},
             {"loss rate=1%", "target is missing"},
             {"loss node1 rate=1", "such as 1%, 0.01"},
             {"loss node1 rate=nan", "such as 1%, 0.01"},
             {"loss node1 rate=101%", "to 100%"},
             {"loss node1 speed=SDR", "no option \"speed\""},
             {"loss node1 lane=9", "a lane is"},
             {"loss node1 opcode=0xff", "an opcode is"},
             {"loss node1 at=soon", "at: \"soon\" is not a time"},
             {"loss switch1:30", "port"},
             {"bit-errors node1", "rate= is missing"},
             {"flap node1 down=1us", "1ms or more"},
             {"degrade node1", "lower speed or width"},
             {"dead-switch node1", "not a switch"},
             {"dead-sm", "no subnet manager"},
             {"fatal node3", "not a host that has a VM"},
             {"fatal node1:1", "takes no port"},
             {"fatal node1 for=1s", "no option \"for\""},
             {"counters node3:1 req_errors=1", "only a host that has a VM"},
             {"counters node1:1 Symbols=1", "SymbolErrorCounter"},
             {"completion-error node1 status=SUCCESS", "a status is"}}) {
        EXPECT_THAT([&] { add(words); },
                    testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause)))
            << words;
    }
    EXPECT_TRUE(faults.all().empty());
}

struct FaultyHca : Pair {
    FaultyHca() { connect(); }
    const Injection& add(const std::string& words) { return inject(faults, fabric, words); }

    faults::Faults faults{fabric};
};

TEST_F(FaultyHca, AChosenErrorFailsOneRequestAndFlushesTheRest) {
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), succeeded());
    add("completion-error node1 status=GENERAL_ERR"); // the kernel's QPs are spared
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), succeeded());
    add(weft::format("completion-error node1 status=ibv_wc_rem_op_err qp={}", from.qp.number));
    post(request(WEFT_OP_WRITE, 100));
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 100)),
                ElementsAre(WEFT_WC_REMOTE_OPERATION, WEFT_WC_FLUSHED));
    EXPECT_FALSE(regions_agree(100));
    EXPECT_EQ(a.query(from.qp).state, WEFT_QPS_ERROR);
}

/// The fixture's own QPs are in the kernel's context.
struct FaultyUser : FaultyHca {
    void connect_user(weft_qp_type type) {
        a.command(WEFT_CMD_CREATE_CONTEXT, 1);
        kernels = from.qp;
        from.qp = a.make_qp(type, from.cq, {.context = 1});
        to.qp = b.make_qp(type, to.cq);
        bring_up(from, to);
        bring_up(to, from);
    }

    /// Posts them all at once, and returns their statuses.
    std::vector<int> post_many(unsigned count, const Send& send) {
        for (unsigned posted = 0; posted < count; ++posted) {
            post(send);
        }
        a.ring(from.qp.bell, 1);
        run(10s);
        return statuses(Driver::poll(from.cq));
    }

    Qp kernels;
};

TEST_F(FaultyUser, TheChosenSendIsExactlyTheFirstToMeetAFault) {
    connect_user(WEFT_QP_RC);
    const Injection& down = add("link-down node1 send=100");
    a.post(kernels, request(WEFT_OP_WRITE, 8));
    run();
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
    std::vector<int> expected(99, WEFT_WC_SUCCESS);
    expected.insert(expected.end(), {WEFT_WC_RETRY_EXCEEDED, WEFT_WC_FLUSHED});
    EXPECT_EQ(post_many(101, request(WEFT_OP_WRITE, 5000)), expected);
    EXPECT_EQ(down.state(), Injection::State::active);
}

TEST_F(FaultyUser, OnlySendsOfTheNamedOpcodeCount) {
    connect_user(WEFT_QP_RC);
    add("completion-error node1 status=GENERAL_ERR send=2 opcode=read");
    EXPECT_THAT(post_many(3, request(WEFT_OP_WRITE, 8)), testing::Each(WEFT_WC_SUCCESS));
    EXPECT_THAT(post_many(3, request(WEFT_OP_READ, 8)),
                ElementsAre(WEFT_WC_SUCCESS, WEFT_WC_GENERAL, WEFT_WC_FLUSHED));
}

TEST_F(FaultyUser, TheChosenDatagramIsLostAndNoOther) {
    connect_user(WEFT_QP_UD);
    const Injection& loss = add("loss node1 send=3 count=1 qp=user");
    for (unsigned count = 0; count < 5; ++count) {
        post_receive();
    }
    EXPECT_EQ(post_many(5, datagram(8)).size(), 5);
    EXPECT_EQ(Driver::poll(to.cq).size(), 4);
    EXPECT_EQ(loss.hits(), 1);
}

TEST_F(FaultyUser, AFaultOfUsersPacketsSparesTheKernels) {
    connect_user(WEFT_QP_RC);
    for (const std::string direction : {"in", "out"}) {
        const Injection& copies = add("duplicate node1 qp=user direction=" + direction);
        a.post(kernels, request(WEFT_OP_WRITE, 8));
        run();
        EXPECT_EQ(copies.hits(), 0);
        post_many(1, request(WEFT_OP_WRITE, 8));
        EXPECT_EQ(copies.hits(), 1);
        faults.clear({copies.number});
    }
}

TEST_F(FaultyHca, TheChosenCallsOfAVerbFailInEveryContext) {
    add("verb-error node1 verb=ibv_reg_mr errno=enomem call=3 count=2");
    a.command(WEFT_CMD_CREATE_CONTEXT, 1);
    EXPECT_EQ(a.host.doorbell_pages[0].failing_verbs, 1U << WEFT_VERB_REG_MR);
    EXPECT_EQ(a.host.doorbell_pages[1].failing_verbs, 1U << WEFT_VERB_REG_MR);
    std::vector<int> errors;
    for (unsigned call = 0; call < 5; ++call) {
        EXPECT_EQ(a.adapter.errno_for(WEFT_VERB_ALLOC_PD), 0);
        errors.push_back(a.adapter.errno_for(WEFT_VERB_REG_MR));
    }
    EXPECT_THAT(errors, ElementsAre(0, 0, ENOMEM, ENOMEM, 0));
    run(1ms);
    EXPECT_EQ(a.host.doorbell_pages[1].failing_verbs, 0);
}

TEST_F(FaultyHca, AFailedReceiveFailsTheSenderToo) {
    add(weft::format("completion-error node2 status=LOC_PROT_ERR queue=receive qp={}",
                     to.qp.number));
    post_receive();
    EXPECT_THAT(perform(request(WEFT_OP_WRITE_IMM, 100)), ElementsAre(WEFT_WC_REMOTE_OPERATION));
    EXPECT_THAT(statuses(Driver::poll(to.cq)), ElementsAre(WEFT_WC_LOCAL_PROTECTION));
}

TEST_F(FaultyHca, AnOverrunBreaksTheCqAndItsQp) {
    add(weft::format("cq-overrun node1 qp={}", from.qp.number));
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), ElementsAre());
    EXPECT_THAT(a.events(), testing::IsSupersetOf(
                                {std::pair<int, uint32_t>{WEFT_EVENT_CQ_ERROR, from.cq.number},
                                 {WEFT_EVENT_QP_FATAL, from.qp.number}}));
}

TEST_F(FaultyHca, AQpsFaultLeavesOtherQpsAlone) {
    const Injection& hole = add(weft::format("black-hole node2 qp={} direction=out", to.qp.number));
    Qp first = from.qp;
    connect();
    EXPECT_THAT(perform(request(WEFT_OP_READ, 5000)), succeeded());
    EXPECT_EQ(hole.hits(), 0);
    a.post(first, request(WEFT_OP_WRITE, 8));
    run(10s);
    EXPECT_THAT(statuses(Driver::poll(from.cq)), ElementsAre(WEFT_WC_RETRY_EXCEEDED));
}

TEST_F(FaultyHca, AFatalErrorWaitsForItsPacketThenInterrupts) {
    add("fatal node2 opcode=read");
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), succeeded());
    EXPECT_EQ(b.function.read_register(WEFT_REG_STATUS), WEFT_STATUS_ENABLED);
    const unsigned before = b.interrupts;
    perform(request(WEFT_OP_READ, 8));
    EXPECT_EQ(b.function.read_register(WEFT_REG_STATUS), WEFT_STATUS_FATAL);
    EXPECT_EQ(b.interrupts, before + 1);
    EXPECT_EQ(hub().port(2).state(), link::PortState::down);
}

TEST_F(FaultyHca, AHungHcaMovesDataAndAnswersNoCommand) {
    add("hang node1");
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), succeeded());
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_DEVICE, 0), WEFT_CMD_PENDING);
}

TEST_F(FaultyHca, AHangEndsWhenItIsClearedOrTheHcaIsReset) {
    faults.clear({add("hang node1").number});
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_DEVICE, 0), WEFT_CMD_OK);

    const Injection& hang = add("hang node1");
    run(1s);
    EXPECT_EQ(hang.state(), Injection::State::active);
    a.function.reset();
    run(1ms);
    EXPECT_EQ(hang.state(), Injection::State::over);
}

/// Each of the QPs has the same long queue, which costs their host next to nothing.
TEST_F(FaultyHca, AHostCannotMakeOneTurnFlushWithoutEnd) {
    const Cq sink = a.make_cq(1);
    const Queue full = a.make_queue(15, 6);
    for (uint32_t index = 0; index < 1U << 15; ++index) {
        full.entries[index << 6] = std::byte{1};
    }
    for (uint32_t number = 1000; number < 1010; ++number) {
        a.command(WEFT_CMD_CREATE_QP, number,
                  weft_create_qp{.send_ring = full.ring,
                                 .recv_ring = full.ring,
                                 .send_cq = sink.number,
                                 .recv_cq = sink.number,
                                 .type = WEFT_QP_RC});
        a.set_state({.number = number}, WEFT_QPS_ERROR);
    }
    post(request(WEFT_OP_WRITE, 8));
    a.function.poll(now);
    EXPECT_EQ(fabric.shards().run_turn(now), now); // there is more to flush
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
}

} // namespace
} // namespace weft::test
