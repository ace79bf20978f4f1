// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Registers, commands, doorbells and events, with no guest.
#include "subnet.hpp"

#include <thread>

namespace weft::test {
namespace {

using Commands = Pair;
using Notification = Pair;
using testing::ElementsAre;
using testing::IsEmpty;

TEST_F(Commands, BadOnesAreRefusedAndTheNextWorks) {
    EXPECT_EQ(a.status_of(0xee, 1), WEFT_CMD_BAD_OPCODE);
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_PORT, 2), WEFT_CMD_BAD_OBJECT);
    EXPECT_EQ(a.status_of(WEFT_CMD_DESTROY_QP, 999), WEFT_CMD_BAD_OBJECT);
    EXPECT_EQ(a.status_of(WEFT_CMD_CREATE_CONTEXT, 4), WEFT_CMD_BAD_OBJECT);
    EXPECT_EQ(a.status_of(WEFT_CMD_CREATE_CQ, from.cq.number, weft_create_cq{from.cq.ring}),
              WEFT_CMD_BAD_OBJECT);
    EXPECT_EQ(a.status_of(WEFT_CMD_CREATE_CQ, hca::limits::cqs, weft_create_cq{from.cq.ring}),
              WEFT_CMD_BAD_OBJECT);
    EXPECT_EQ(a.status_of(WEFT_CMD_CREATE_CQ, 0, weft_create_cq{a.make_queue(4, 5).ring}),
              WEFT_CMD_BAD_PARAMETER);
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_PKEY, 1, weft_table_entry{.index = 32}),
              WEFT_CMD_BAD_PARAMETER);
    EXPECT_EQ(a.status_of(WEFT_CMD_CREATE_KEY, 256,
                          weft_create_key{.pages = {.levels = 1, .page_shift = 12},
                                          .length = (2 << 20) + 1}),
              WEFT_CMD_BAD_PARAMETER);
    EXPECT_EQ(a.command<weft_device_info>(WEFT_CMD_QUERY_DEVICE, 0).node_guid,
              raw(a.adapter.identity().guid));
}

TEST_F(Commands, WhatIsInUseCannotBeDestroyed) {
    connect();
    EXPECT_EQ(a.status_of(WEFT_CMD_DESTROY_CQ, from.cq.number), WEFT_CMD_IN_USE);
    EXPECT_EQ(a.status_of(WEFT_CMD_DESTROY_CONTEXT, 0), WEFT_CMD_IN_USE);
    a.command(WEFT_CMD_DESTROY_QP, from.qp.number);
    a.command(WEFT_CMD_DESTROY_CQ, from.cq.number);
    EXPECT_EQ(a.status_of(WEFT_CMD_DESTROY_CONTEXT, 0), WEFT_CMD_OK);
}

TEST_F(Commands, FunctionsShareTheirAdaptersPortsAndEachIsResetAlone) {
    connect();
    Driver second{a.adapter};
    const Cq cq = second.make_cq();
    const weft_create_qp twin{.send_ring = second.make_queue(4, 9).ring,
                              .recv_ring = second.make_queue(4, 9).ring,
                              .send_cq = cq.number,
                              .recv_cq = cq.number,
                              .type = WEFT_QP_RC};
    EXPECT_EQ(second.status_of(WEFT_CMD_CREATE_QP, from.qp.number, twin), WEFT_CMD_BAD_OBJECT);
    second.command(WEFT_CMD_CREATE_QP, 500, twin);
    EXPECT_EQ(&a.adapter.find_qp(500)->resources(), second.function.resources());

    second.function.reset();
    EXPECT_EQ(a.adapter.find_qp(500), nullptr);
    EXPECT_THAT(perform(request(WEFT_OP_READ, 5000)), succeeded());
    EXPECT_TRUE(regions_agree(5000));
    a.function.reset();
    EXPECT_EQ(a.adapter.port(1).state(), link::PortState::down);
}

TEST_F(Commands, ABadModificationChangesNothing) {
    const Qp qp = a.make_qp(WEFT_QP_RC, from.cq);
    const auto modify = [&](weft_qp_attr change) {
        return a.status_of(WEFT_CMD_MODIFY_QP, qp.number, change);
    };
    EXPECT_EQ(modify({.mask = WEFT_ATTR_STATE, .state = WEFT_QPS_RTS}), WEFT_CMD_BAD_STATE);
    EXPECT_EQ(modify({.path = {.port = 2},
                      .mask = WEFT_ATTR_STATE | WEFT_ATTR_PORT,
                      .state = WEFT_QPS_INIT}),
              WEFT_CMD_BAD_PARAMETER);
    EXPECT_EQ(modify({.mask = WEFT_ATTR_STATE | WEFT_ATTR_SEND_PSN, .state = WEFT_QPS_INIT}),
              WEFT_CMD_BAD_PARAMETER);
    EXPECT_EQ(a.query(qp).state, WEFT_QPS_RESET);
}

TEST_F(Commands, RandomOnesAndRandomWorkHarmOnlyTheirOwnHost) {
    std::mt19937 random{1};
    connect();
    for (int round = 0; round < 20000; ++round) {
        std::array<uint8_t, 128> body{};
        for (unsigned changes = random() % 24; changes != 0; --changes) {
            body.at(random() % body.size()) =
                static_cast<uint8_t>(random() % (random() % 2 == 0 ? 24 : 256));
        }
        const uint32_t object = random() % 24; // first, whatever order a call's arguments have
        ASSERT_NE(a.status_of(static_cast<uint8_t>(random() % 0x68), object, body),
                  WEFT_CMD_PENDING);
    }
    for (unsigned round = 0; round < 2000; ++round) {
        from.qp = round == 0 ? a.make_qp(WEFT_QP_RC, a.make_cq(12), {.flags = WEFT_QP_PRIVILEGED})
                             : from.qp;
        Send send = request(static_cast<weft_opcode>(random() % 34), random() % 3000)
                        .with(std::array<uint32_t, 4>{});
        send.extra.resize(random() % 2 == 0 ? 0 : 16);
        as_writable_bytes(std::span{&send.wqe, 1})[random() % sizeof send.wqe] =
            static_cast<std::byte>(random());
        a.set_state(from.qp, WEFT_QPS_RESET);
        b.set_state(to.qp, WEFT_QPS_RESET);
        std::memset(from.qp.sends.entries, 0, 1024);
        from.qp.sends.index = 0;
        bring_up(from, to);
        bring_up(to, from);
        post(send);
        run();
    }
    EXPECT_EQ(ask(b.adapter, make_smp(wire::Method::get, wire::SmAttribute::node_info))
                  .get(wire::Mad::method),
              wire::Method::response);
}

TEST_F(Commands, AResetForgetsEverythingAndDarkensThePort) {
    a.function.write_register(WEFT_REG_CONTROL, WEFT_CONTROL_RESET);
    EXPECT_EQ(a.function.read_register(WEFT_REG_STATUS), 0);
    EXPECT_EQ(tap.host_side.state(), link::PortState::down);
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_DEVICE, 0), WEFT_CMD_PENDING);
}

TEST_F(Commands, ACommandQueueThatIsNotThereIsFatal) {
    a.host.memory.set_enabled(false);
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_DEVICE, 0), WEFT_CMD_PENDING);
    EXPECT_EQ(a.function.read_register(WEFT_REG_STATUS), WEFT_STATUS_FATAL);
}

TEST_F(Commands, AreFoundWithoutTheDoorbellWhileTheKernelsContextIsAwake) {
    EXPECT_TRUE(a.function.poll(now));
    EXPECT_FALSE(a.function.poll(now));
    a.rings_for_commands = false;
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_DEVICE, 0), WEFT_CMD_OK);
    a.function.doorbells()->sleep(WEFT_KERNEL_CONTEXT);
    EXPECT_EQ(a.status_of(WEFT_CMD_QUERY_DEVICE, 0), WEFT_CMD_PENDING);
}

TEST_F(Commands, AContextThatIsSparedStaysAwakeUntilItFallsIdle) {
    connect();
    perform(request(WEFT_OP_WRITE, 8));
    a.function.doorbells()->sleep(WEFT_KERNEL_CONTEXT);
    EXPECT_EQ(a.host.doorbell_pages[0].awake, 1);
    a.function.doorbells()->poll(now + 2ms);
    EXPECT_EQ(a.host.doorbell_pages[0].awake, 0);
}

TEST_F(Commands, AContextCannotRingAnothersQueue) {
    connect();
    run();
    a.command(WEFT_CMD_CREATE_CONTEXT, 1);
    post(request(WEFT_OP_WRITE, 8));
    a.host.doorbell_pages[0] = {};
    a.ring(from.qp.bell, 1);
    run();
    EXPECT_THAT(tap.sent, IsEmpty());
    a.ring(from.qp.bell, 0);
    run();
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
}

TEST_F(Commands, AnIdleContextIsNoLongerPolled) {
    a.ring(0);
    run();
    EXPECT_EQ(a.host.doorbell_pages[0].awake, 1);
    run(2ms);
    run();
    EXPECT_EQ(a.host.doorbell_pages[0].awake, 0);
}

/// A thread rings as the provider does, while the HCA goes to sleep as fast as it can.
TEST(Doorbells, NoRingIsLostToSleep) {
    constexpr int rings = 100'000;
    alignas(4096) weft_doorbell_page page{};
    std::atomic<int> answered = 0;
    std::atomic<bool> woken = false;
    std::atomic<int> rung = 0;
    link::Task listener{[&] { ++answered; }};
    hca::Doorbells doorbells;
    const uint16_t bell = doorbells.contexts.emplace(0, page).listen(listener);

    const std::jthread software{[&](const std::stop_token& stop) {
        for (int ring = 1; ring <= rings && !stop.stop_requested(); ++ring) {
            hca::store_release(page.bell[bell], 1);
            hca::store_release(page.group[0], 1);
            hca::full_fence();
            if (hca::load_acquire(page.awake) == 0) {
                woken = true;
            }
            rung = ring;
            while (answered < ring && !stop.stop_requested()) {
                std::this_thread::yield();
            }
        }
    }};
    while (answered < rings) {
        const int finished = rung;
        if (woken.exchange(false)) {
            doorbells.wake(0, {});
            doorbells.poll({});
            doorbells.sleep();
        } else {
            ASSERT_GE(answered, finished) << "asleep, not woken, and a ring is unanswered";
            std::this_thread::yield();
        }
    }
}

TEST_F(Notification, ComesOnceForEachArming) {
    connect();
    a.event_queue.record().armed = 1;
    perform(request(WEFT_OP_WRITE, 8));
    EXPECT_THAT(a.events(), IsEmpty());
    from.cq.record().armed = 1;
    perform(request(WEFT_OP_WRITE, 8));
    perform(request(WEFT_OP_WRITE, 8));
    EXPECT_THAT(a.events(), one_event(WEFT_EVENT_CQ_COMPLETION, from.cq.number));
    EXPECT_EQ(a.interrupts, 1);
}

TEST_F(Notification, IsOwedForACompletionThatCameBeforeTheArming) {
    connect();
    post(request(WEFT_OP_WRITE, 8));
    run();
    for (const size_t expected : {1, 0}) {
        from.cq.record().armed = 1;
        a.ring(from.cq.bell);
        run();
        EXPECT_EQ(a.events().size(), expected);
    }
}

TEST_F(Notification, OfSolicitedCompletionsIgnoresOthers) {
    connect();
    to.cq.record().armed_solicited = 1;
    Send send = request(WEFT_OP_SEND, 8);
    for (const size_t expected : {0, 1}) {
        post_receive();
        perform(send);
        EXPECT_EQ(b.events().size(), expected);
        send.wqe.flags |= WEFT_SEND_SOLICITED;
    }
}

TEST_F(Notification, IsModeratedByCountAndTime) {
    connect();
    a.command(WEFT_CMD_MODERATE_CQ, from.cq.number, weft_moderate_cq{3, 100});
    const auto events_after = [&](int writes, link::Time wait) {
        from.cq.record().armed = 1;
        for (int count = 0; count < writes; ++count) {
            post(request(WEFT_OP_WRITE, 8));
        }
        run(wait);
        return a.events().size();
    };
    EXPECT_EQ(events_after(2, 90us), 0);
    EXPECT_EQ(events_after(0, 20us), 1);
    EXPECT_EQ(events_after(3, 1us), 1);
}

TEST_F(Notification, AnOverrunBreaksTheCqAndItsQp) {
    from.cq = a.make_cq(1);
    connect();
    for (int count = 0; count < 3; ++count) {
        post(request(WEFT_OP_WRITE, 8));
    }
    run();
    EXPECT_THAT(a.events(), ElementsAre(testing::Pair(WEFT_EVENT_CQ_ERROR, from.cq.number),
                                        testing::Pair(WEFT_EVENT_QP_FATAL, from.qp.number)));
    EXPECT_EQ(Driver::poll(from.cq).size(), 2);
}

TEST_F(Notification, AFullEventQueueLosesNothing) {
    const Srq srq = a.make_srq();
    for (int count = 0; count < 20; ++count) {
        a.set_state(a.make_qp(WEFT_QP_RC, from.cq, {.srq = srq.number, .flags = WEFT_QP_USE_SRQ}),
                    WEFT_QPS_ERROR);
    }
    run();
    EXPECT_EQ(a.events().size(), 16);
    run(2ms);
    EXPECT_EQ(a.events().size(), 4);
}

} // namespace
} // namespace weft::test
