// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What a responder refuses, and its receive queues, keys and unreliable services.
#include "subnet.hpp"

namespace weft::test {
namespace {

using namespace wire;
using testing::ElementsAre;
using testing::IsEmpty;
using Responder = Pair;
using Unreliable = Pair;

TEST_F(Responder, RefusesWhatTheKeyDoesNotAllowAndChangesNothing) {
    const std::vector<std::byte> before(to.region.bytes.begin(), to.region.bytes.end());
    const std::vector<std::function<void(Send&)>> spoilers{
        [](Send& bad) { bad.wqe.rkey ^= 1; },
        [](Send& bad) { bad.wqe.remote_addr -= 1; },
        [](Send& bad) { bad.wqe.remote_addr += region_size - 4999; },
        [](Send& bad) { bad.wqe.remote_addr = UINT64_MAX - 10; },
        [&](Send& bad) { bad.wqe.rkey = b.make_region(8192, WEFT_ACCESS_LOCAL_WRITE).key; },
        [&](Send& bad) { bad.wqe.rkey = b.make_region(8192, all_access, 8).key; },
    };
    for (const weft_opcode opcode : {WEFT_OP_WRITE, WEFT_OP_READ}) {
        for (const auto& status_for : spoilers) {
            connect();
            Send bad = request(opcode, 5000);
            status_for(bad);
            EXPECT_THAT(perform(bad), ElementsAre(WEFT_WC_REMOTE_ACCESS));
            EXPECT_THAT(b.events(), one_event(WEFT_EVENT_QP_ACCESS_ERROR, to.qp.number));
            EXPECT_EQ(b.query(to.qp).state, WEFT_QPS_ERROR);
        }
    }
    EXPECT_EQ(std::memcmp(before.data(), to.region.bytes.data(), region_size), 0);
}

TEST_F(Responder, EmptyReadsAndWritesNeedNoKey) {
    connect();
    for (const uint8_t opcode : {WEFT_OP_WRITE, WEFT_OP_READ}) {
        EXPECT_THAT(perform({{.opcode = opcode, .flags = WEFT_SEND_SIGNALED}}), succeeded());
    }
}

TEST_F(Responder, RefusesWhatTheQpDoesNotAllow) {
    settings.access = WEFT_ACCESS_REMOTE_READ;
    connect();
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), ElementsAre(WEFT_WC_REMOTE_INVALID_REQUEST));
    EXPECT_THAT(b.events(), one_event(WEFT_EVENT_QP_REQUEST_ERROR, to.qp.number));
}

TEST_F(Responder, ALateDuplicateReadUsesUpNoDepth) {
    settings.read_depth = settings.responder_depth = 1;
    connect();
    link::PacketPtr duplicate;
    tap.meddle = [&](link::PacketPtr& packet, bool from_host) {
        if (from_host && duplicate) {
            tap.pass(std::move(duplicate), true);
        } else if (from_host) {
            duplicate = fabric.scheduler().packets().clone(*packet);
        }
    };
    EXPECT_THAT(perform(request(WEFT_OP_READ, 8)), succeeded());
    EXPECT_THAT(perform(request(WEFT_OP_READ, 8)), succeeded());
}

TEST_F(Responder, StopsReadingWhenItsOwnerFailsIt) {
    connect();
    post(request(WEFT_OP_READ, region_size));
    a.function.doorbells()->poll(now);
    fabric.shards().run_turn(now);
    b.set_state(to.qp, WEFT_QPS_ERROR);
    run(1s);
    EXPECT_THAT(statuses(Driver::poll(from.cq)), ElementsAre(WEFT_WC_RETRY_EXCEEDED));
}

TEST_F(Responder, DoesNotAcknowledgeASendWhoseCompletionIsLost) {
    to.cq = b.make_cq(0);
    connect();
    post_receive();
    post_receive();
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 8)), succeeded());
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 8)), ElementsAre(WEFT_WC_REMOTE_OPERATION));
}

TEST_F(Responder, ReportsItsFirstPacketInRtr) {
    connect();
    b.set_state(to.qp, WEFT_QPS_RESET);
    b.set_state(to.qp, WEFT_QPS_INIT);
    b.command(WEFT_CMD_MODIFY_QP, to.qp.number,
              weft_qp_attr{.path = {.dlid = 1},
                           .mask = WEFT_ATTR_STATE | WEFT_ATTR_PATH | WEFT_ATTR_REMOTE_QPN |
                                   WEFT_ATTR_RECV_PSN | WEFT_ATTR_ACCESS,
                           .access = all_access,
                           .remote_qpn = from.qp.number,
                           .recv_psn = settings.send_psn,
                           .state = WEFT_QPS_RTR});
    post(request(WEFT_OP_WRITE, 8));
    EXPECT_EQ(perform(request(WEFT_OP_WRITE, 8)).size(), 2);
    EXPECT_THAT(b.events(), one_event(WEFT_EVENT_QP_ESTABLISHED, to.qp.number));
}

TEST_F(Responder, TouchesNoMemoryOnceItsRegionOrQpIsDestroyed) {
    for (const bool region : {false, true}) {
        connect();
        post(request(WEFT_OP_WRITE, region_size));
        a.function.doorbells()->poll(now);
        fabric.shards().run_turn(now); // a quarter of it
        b.command(region ? WEFT_CMD_DESTROY_KEY : WEFT_CMD_DESTROY_QP,
                  region ? to.region.key : to.qp.number);
        std::memset(to.region.bytes.data(), 0, region_size);
        run(1s);
        EXPECT_THAT(statuses(Driver::poll(from.cq)),
                    ElementsAre(region ? WEFT_WC_REMOTE_ACCESS : WEFT_WC_RETRY_EXCEEDED));
        EXPECT_EQ(std::ranges::count(to.region.bytes, std::byte{0}), region_size);
    }
}

TEST_F(Responder, MemoryThatIsUnmappedFailsTheAccess) {
    std::vector<std::byte> extra(4096);
    ASSERT_TRUE(b.host.memory.map({0x1000, extra, true}));
    connect();
    Send write = request(WEFT_OP_WRITE, 8);
    write.wqe.rkey =
        b.make_key({.pd = Driver::pd, .access = all_access, .type = WEFT_KEY_PHYSICAL});
    write.wqe.remote_addr = 0x1000;
    EXPECT_THAT(perform(write), succeeded());
    ASSERT_TRUE(b.host.memory.unmap(0x1000, 0x1fff));
    extra = std::vector<std::byte>{}; // a stale translation would now be a use after free
    EXPECT_THAT(perform(write), ElementsAre(WEFT_WC_REMOTE_ACCESS));
}

TEST_F(Responder, AFastRegionWorksFromRegistrationUntilInvalidation) {
    to.qp = b.make_qp(WEFT_QP_RC, to.cq, {.flags = WEFT_QP_PRIVILEGED});
    from.qp = a.make_qp(WEFT_QP_RC, from.cq);
    bring_up(from, to);
    bring_up(to, from);
    auto* list = reinterpret_cast<uint64_t*>(b.allocate(64).data());
    list[0] = b.address_of(&to.region.bytes[4096]);
    list[1] = b.address_of(to.region.bytes.data());
    const uint32_t key = b.make_key({.pages = {.root = b.address_of(&list[4])},
                                     .pd = Driver::pd,
                                     .max_pages = 2,
                                     .type = WEFT_KEY_FAST}) +
                         1;
    b.post(to.qp, Send{{.opcode = WEFT_OP_REGISTER}}.with(
                      weft_register_segment{.iova = 4092,
                                            .length = 8,
                                            .page_list = b.address_of(list),
                                            .key = key,
                                            .access = all_access,
                                            .page_shift = 12}));
    run();

    Send write = request(WEFT_OP_WRITE, 8);
    write.wqe.rkey = key;
    write.wqe.remote_addr = 4092;
    EXPECT_THAT(perform(write), succeeded());
    EXPECT_TRUE(std::ranges::equal(from.region.bytes.first(4), to.region.bytes.subspan(8188, 4)));
    EXPECT_TRUE(std::ranges::equal(from.region.bytes.subspan(4, 4), to.region.bytes.first(4)));

    Send invalidate = request(WEFT_OP_SEND_INV, 0);
    invalidate.wqe.invalidate_key = key;
    post_receive();
    EXPECT_THAT(perform(invalidate), succeeded());
    EXPECT_EQ(Driver::poll(to.cq).at(0).invalidated_key, key);
    EXPECT_THAT(perform(write), ElementsAre(WEFT_WC_REMOTE_ACCESS));
}

TEST_F(Responder, AWindowGrantsOnlyItsPartAndHoldsItsRegion) {
    connect();
    const uint32_t key = b.make_key({.pd = Driver::pd, .type = WEFT_KEY_WINDOW_2});
    const Send bind =
        Send{{.opcode = WEFT_OP_BIND, .flags = WEFT_SEND_SIGNALED}}.with(weft_bind_segment{
            to.region.address, 100, key, 0x5c, to.region.key, WEFT_ACCESS_REMOTE_WRITE});
    b.post(to.qp, bind);
    run();
    EXPECT_EQ(b.status_of(WEFT_CMD_DESTROY_KEY, to.region.key), WEFT_CMD_IN_USE);
    Send write = request(WEFT_OP_WRITE, 100);
    write.wqe.rkey = (key & ~0xffU) | 0x5c;
    EXPECT_THAT(perform(write), succeeded());
    EXPECT_TRUE(regions_agree(100));

    const Qp bound = to.qp;
    connect(); // type 2 belongs to the QP that bound it
    EXPECT_THAT(perform(write), ElementsAre(WEFT_WC_REMOTE_ACCESS));
    to.qp = bound;
    b.post(to.qp, bind);
    run();
    EXPECT_THAT(statuses(Driver::poll(to.cq)), ElementsAre(WEFT_WC_SUCCESS, WEFT_WC_BIND));
}

TEST_F(Responder, ANullKeyGivesZerosAndKeepsNothing) {
    connect();
    const weft_create_key null{.access = WEFT_ACCESS_LOCAL_WRITE, .type = WEFT_KEY_NULL};
    Send send = request(WEFT_OP_SEND, 100);
    send.sges.insert(send.sges.end(), {{0, 3000, a.make_key(null)}, from.region.sge(3100, 100)});
    const uint32_t discarding = b.make_key(null);
    Driver::post_receive(to.qp.receives,
                         {to.region.sge(0, 2000), {0, 1100, discarding}, to.region.sge(3100, 100)});
    std::vector expected(to.region.bytes.begin(), to.region.bytes.end());
    std::copy_n(from.region.bytes.begin(), 100, expected.begin());
    std::fill_n(&expected[100], 1900, std::byte{0});
    std::copy_n(&from.region.bytes[3100], 100, &expected[3100]);
    EXPECT_THAT(perform(send), succeeded());
    EXPECT_TRUE(std::ranges::equal(to.region.bytes, expected));

    Send write = request(WEFT_OP_WRITE, 8);
    write.wqe.rkey = discarding;
    EXPECT_THAT(perform(write), ElementsAre(WEFT_WC_REMOTE_ACCESS));
}

TEST_F(Responder, ACounterSetTakesItsQpsCountsFromThePort) {
    const auto writes = [this](weft_cmd_opcode query) {
        return b.command<weft_counters>(query, 1).value[WEFT_COUNTER_WRITE_REQUESTS];
    };
    connect();
    b.command(WEFT_CMD_CREATE_COUNTER_SET, 1);
    for (const uint32_t set : {0, 1, 1}) {
        b.command(WEFT_CMD_BIND_COUNTER_SET, to.qp.number, weft_bind_counter_set{set});
        perform(request(WEFT_OP_WRITE, 8));
    }
    EXPECT_EQ(writes(WEFT_CMD_QUERY_COUNTER_SET), 2);
    EXPECT_EQ(writes(WEFT_CMD_QUERY_COUNTERS), 1);
    EXPECT_EQ(b.status_of(WEFT_CMD_DESTROY_COUNTER_SET, 1), WEFT_CMD_IN_USE);
    b.command(WEFT_CMD_DESTROY_QP, to.qp.number);
    b.command(WEFT_CMD_DESTROY_COUNTER_SET, 1);
}

class Shared : public Pair {
  public:
    Shared() {
        from.qp = a.make_qp(WEFT_QP_RC, from.cq);
        to.qp = b.make_qp(WEFT_QP_RC, to.cq, {.srq = srq.number, .flags = WEFT_QP_USE_SRQ});
        bring_up(from, to);
        bring_up(to, from);
        for (int count = 0; count < 3; ++count) {
            Driver::post_receive(srq, {to.region.sge(0, 100)});
        }
    }
    Srq srq = b.make_srq();
};

TEST_F(Shared, ReportsOnceThatItHasFallenBelowItsLimit) {
    b.command(WEFT_CMD_ARM_SRQ, srq.number, weft_srq_limit{2});
    for (const size_t expected : {0, 1, 0}) {
        EXPECT_THAT(perform(request(WEFT_OP_SEND, 100)), succeeded());
        EXPECT_EQ(b.events().size(), expected);
    }
    EXPECT_TRUE(regions_agree(100));
}

TEST_F(Shared, KeepsItsReceivesWhenAQpFails) {
    b.set_state(to.qp, WEFT_QPS_ERROR);
    run();
    b.ring(to.qp.bell);
    run();
    EXPECT_THAT(b.events(), one_event(WEFT_EVENT_QP_LAST_WQE, to.qp.number));
    EXPECT_THAT(Driver::poll(to.cq), IsEmpty());
}

TEST_F(Shared, FailsItsQpsIfItsMemoryIsGone) {
    b.command(
        WEFT_CMD_CREATE_SRQ, 1,
        weft_create_srq{.ring = {.pages = {.page_shift = 12}, .log_depth = 1, .log_stride = 5}});
    to.qp = b.make_qp(WEFT_QP_RC, to.cq, {.srq = 1, .flags = WEFT_QP_USE_SRQ});
    from.qp = a.make_qp(WEFT_QP_RC, from.cq);
    bring_up(from, to);
    bring_up(to, from);
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 8)), ElementsAre(WEFT_WC_REMOTE_OPERATION));
    EXPECT_THAT(b.events(), ElementsAre(testing::Pair(WEFT_EVENT_SRQ_ERROR, 1),
                                        testing::Pair(WEFT_EVENT_QP_FATAL, to.qp.number),
                                        testing::Pair(WEFT_EVENT_QP_LAST_WQE, to.qp.number)));
}

TEST_F(Responder, XrcReachesOnlyTheQueuesOfItsDomain) {
    from.qp = a.make_qp(WEFT_QP_XRC_INITIATOR, from.cq);
    to.qp = b.make_qp(WEFT_QP_XRC_TARGET, to.cq, {.xrcd = 5});
    bring_up(from, to);
    bring_up(to, from);
    for (const uint32_t xrcd : {5, 6}) {
        Srq srq =
            b.make_srq({.pd = Driver::pd, .flags = WEFT_SRQ_XRC, .xrcd = xrcd, .cq = to.cq.number});
        Driver::post_receive(srq, {to.region.sge(0, 3000)});
        Send send = request(WEFT_OP_SEND, 3000);
        send.wqe.srqn = srq.number;
        EXPECT_THAT(perform(send),
                    ElementsAre(xrcd == 5 ? WEFT_WC_SUCCESS : WEFT_WC_REMOTE_INVALID_REQUEST));
    }
    EXPECT_THAT(statuses(Driver::poll(to.cq)), succeeded());
    EXPECT_TRUE(regions_agree(3000));
}

TEST_F(Unreliable, ADatagramLeavesRoomForAGrhAndSaysWhereItCameFrom) {
    connect(WEFT_QP_UD);
    weft_address global{.dlid = 2, .sl = 3, .flags = WEFT_ADDRESS_GRH};
    std::ranges::copy(b.command<weft_table_entry>(WEFT_CMD_QUERY_GID, 1).gid, global.dgid);
    for (const weft_address& address : {weft_address{.dlid = 2, .sl = 3}, global}) {
        post_receive();
        ASSERT_THAT(perform(datagram(4096, address)), succeeded());
        const weft_cqe received = Driver::poll(to.cq).at(0);
        EXPECT_EQ(received.byte_len, 4136);
        EXPECT_EQ(received.flags, address.flags == 0 ? 0 : WEFT_WC_WITH_GRH);
        EXPECT_EQ(std::tuple(received.slid, received.sl, received.src_qpn),
                  std::tuple(1, 3, from.qp.number));
        EXPECT_TRUE(
            std::ranges::equal(from.region.bytes.first(4096), to.region.bytes.subspan(40, 4096)));
    }
    EXPECT_TRUE(std::ranges::equal(tap.sent.at(1).grh.bytes(), to.region.bytes.first(40)));
}

TEST_F(Unreliable, WrongKeysAreDroppedAndCounted) {
    connect(WEFT_QP_UD);
    post_receive();
    Send send = datagram(8);
    send.wqe.qkey ^= 1;
    EXPECT_THAT(perform(send), succeeded());
    a.adapter.end_port(1).pkeys[0] = PKey{0x8001};
    EXPECT_THAT(perform(datagram(8)), succeeded());
    EXPECT_THAT(Driver::poll(to.cq), IsEmpty());
    const auto port = b.command<weft_port_info>(WEFT_CMD_QUERY_PORT, 1);
    EXPECT_EQ(port.qkey_violations, 1);
    EXPECT_EQ(port.pkey_violations, 1);
}

TEST_F(Unreliable, AFailedSendStopsOnlyTheSendQueue) {
    connect(WEFT_QP_UD);
    post_receive();
    post(datagram(8));
    post(datagram(4097));
    EXPECT_THAT(perform(datagram(8)),
                ElementsAre(WEFT_WC_SUCCESS, WEFT_WC_LOCAL_LENGTH, WEFT_WC_FLUSHED));
    EXPECT_EQ(a.query(from.qp).state, WEFT_QPS_SQE);
    a.set_state(from.qp, WEFT_QPS_RTS);
    post_receive();
    EXPECT_THAT(perform(datagram(8)), succeeded());
    EXPECT_EQ(Driver::poll(to.cq).size(), 2);
}

TEST_F(Unreliable, ADelayedDatagramCarriesWhatWasSentNotWhatTheBufferBecame) {
    connect(WEFT_QP_UD);
    post_receive();
    link::PacketPtr held;
    tap.meddle = [&](link::PacketPtr& packet, bool) { held = std::move(packet); };
    from.region.bytes[0] = std::byte{1};
    ASSERT_THAT(perform(datagram(1)), succeeded());
    from.region.bytes[0] = std::byte{2};
    tap.pass(std::move(held), true);
    run();
    EXPECT_EQ(to.region.bytes[40], std::byte{1});
}

TEST_F(Unreliable, MulticastReachesTheMembersThatTheSwitchKnows) {
    connect(WEFT_QP_UD);
    Mad members = make_smp(Method::set, SmAttribute::multicast_forwarding_table);
    members.set_entry<uint16_t>(1, 0b1110);
    ask(hub(), members);
    for (End* end : {&from, &to}) {
        end->driver.command(WEFT_CMD_ATTACH_MULTICAST, end->qp.number, weft_multicast{{0xff, 1}});
        Driver::post_receive(end->qp.receives, {end->region.sge(1000, 200)});
    }
    b.command(WEFT_CMD_ATTACH_MULTICAST, to.qp.number,
              weft_multicast{{0xff, 1}}); // attachments count
    b.command(WEFT_CMD_DETACH_MULTICAST, to.qp.number, weft_multicast{{0xff, 1}});
    Send send = datagram(100, {.dlid = 0xc001, .flags = WEFT_ADDRESS_GRH, .dgid = {0xff, 1}});
    send.wqe.remote_qpn = raw(Qpn::multicast);
    EXPECT_EQ(perform(send).size(), 2); // the sender is a member too
    EXPECT_THAT(statuses(Driver::poll(to.cq)), succeeded());
    EXPECT_TRUE(
        std::ranges::equal(from.region.bytes.first(100), to.region.bytes.subspan(1040, 100)));
    EXPECT_EQ(hub().port(3).counters.multicast_transmit_packets, 1);
    EXPECT_THAT(tap.received, IsEmpty());
}

TEST_F(Unreliable, UcLosesOnlyTheMessageThatHasAGap) {
    connect(WEFT_QP_UC);
    post_receive(region_size, 1);
    post_receive(region_size, 2);
    tap.meddle = [this](link::PacketPtr& packet, bool) {
        packet = tap.sent.size() == 2 ? nullptr : std::move(packet);
    };
    post(request(WEFT_OP_SEND, 3000));
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 5000)),
                ElementsAre(WEFT_WC_SUCCESS, WEFT_WC_SUCCESS));
    const std::vector<weft_cqe> received = Driver::poll(to.cq);
    ASSERT_EQ(received.size(), 1);
    EXPECT_EQ(std::pair(received[0].tag, received[0].byte_len),
              (std::pair<uint16_t, uint32_t>(1, 5000)));
    EXPECT_TRUE(regions_agree(5000));
    EXPECT_THAT(tap.received, IsEmpty());
}

/// Runs of adjacent pages are copied as one, so here they have every length, and go backwards.
TEST_F(Pair, ScatteredPagesGetTheirOwnBytes) {
    constexpr size_t page = 4096;
    std::vector<size_t> order;
    for (size_t run = 1, end = 250; end > 2 * run; end -= run + 1, run += (run / 2) + 1) {
        for (size_t index = end - run; index < end; ++index) {
            order.push_back(index);
        }
    }
    auto* table = reinterpret_cast<uint64_t*>(b.allocate(page).data());
    std::vector expected(to.region.bytes.begin(), to.region.bytes.end());
    for (size_t index = 0; index < order.size(); ++index) {
        table[index] = b.address_of(&to.region.bytes[order[index] * page]);
        std::copy_n(&from.region.bytes[index * page], page, &expected[order[index] * page]);
    }
    to.region.key =
        b.make_key({.pages = {.root = b.address_of(table), .levels = 1, .page_shift = 12},
                    .iova = to.region.address,
                    .length = order.size() * page,
                    .pd = Driver::pd,
                    .access = all_access});
    connect();
    ASSERT_THAT(perform(request(WEFT_OP_WRITE, order.size() * page), 1s), succeeded());
    EXPECT_TRUE(std::ranges::equal(to.region.bytes, expected));
}

} // namespace
} // namespace weft::test
