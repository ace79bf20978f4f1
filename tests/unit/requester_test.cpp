// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// RC as the requester sees it: the packets of each operation, and recovery from what is lost.
#include "subnet.hpp"

namespace weft::test {
namespace {

using namespace wire;
using testing::ElementsAre;
using testing::IsEmpty;
using Requester = Pair;

std::vector<Operation> operations(const std::vector<Headers>& packets) {
    std::vector<Operation> result;
    std::ranges::transform(packets, std::back_inserter(result), &Headers::operation);
    return result;
}

/// Drops the nth packet in one direction.
auto drop_nth(int n, bool in_requests) {
    return [=](link::PacketPtr& packet, bool from_host) mutable {
        if (from_host == in_requests && --n == 0) {
            packet.reset();
        }
    };
}

class EveryMtu : public Pair, public testing::WithParamInterface<std::tuple<int, weft_opcode>> {};

TEST_P(EveryMtu, MovesExactlyTheMessageInFullPackets) {
    const auto [mtu_code, opcode] = GetParam();
    settings.mtu = static_cast<uint8_t>(mtu_code);
    connect();
    const uint32_t mtu = bytes(Mtu{settings.mtu});
    const Region& target = opcode == WEFT_OP_READ ? from.region : to.region;
    for (const uint32_t length : {0U, 1U, mtu - 1, mtu, mtu + 1, 3 * mtu, 300'001U}) {
        std::memset(target.bytes.data(), 0, length);
        const std::byte beyond = target.bytes[length];
        tap.sent.clear();
        tap.received.clear();
        post_receive();
        ASSERT_THAT(perform(request(opcode, length)), succeeded());
        EXPECT_TRUE(regions_agree(length));
        EXPECT_EQ(target.bytes[length], beyond);
        EXPECT_EQ((opcode == WEFT_OP_READ ? tap.received : tap.sent).size(),
                  std::max(1U, (length + mtu - 1) / mtu));
    }
    EXPECT_EQ(a.adapter.port(1).credits(0), link::Credits::buffer_blocks);
}

INSTANTIATE_TEST_SUITE_P(, EveryMtu,
                         testing::Combine(testing::Range(1, 6),
                                          testing::Values(WEFT_OP_SEND, WEFT_OP_WRITE,
                                                          WEFT_OP_READ)));

TEST_F(Requester, AWriteWithImmediateDataIsFirstMiddleLastAndOneAck) {
    connect();
    post_receive(0, 77);
    Send write = request(WEFT_OP_WRITE_IMM, 2500);
    write.wqe.imm = boost::endian::native_to_big(0xdeadbeefU);
    ASSERT_THAT(perform(write), succeeded());
    using enum Operation;
    EXPECT_THAT(operations(tap.sent), ElementsAre(write_first, write_middle, write_last_immediate));
    EXPECT_EQ(tap.sent[0].reth.get(Reth::length), 2500);
    EXPECT_EQ(tap.sent[2].psn(), Psn{0xfffff2});
    EXPECT_EQ(tap.sent[2].immediate.get(Immediate::data), 0xdeadbeef);
    ASSERT_THAT(operations(tap.received), ElementsAre(acknowledge));
    EXPECT_EQ(tap.received[0].aeth.get(Aeth::msn), 1);

    const weft_cqe received = Driver::poll(to.cq).at(0);
    EXPECT_EQ(received.opcode, WEFT_WC_OP_RECV_WRITE_IMM);
    EXPECT_EQ(received.imm, write.wqe.imm);
    EXPECT_EQ(received.byte_len, 2500);
    EXPECT_EQ(received.tag, 77);
}

TEST_F(Requester, GathersAndScattersSixteenOddPieces) {
    connect();
    Send send = request(WEFT_OP_SEND, 0);
    send.sges.clear();
    std::vector<weft_sge> pieces;
    std::vector<std::byte> sent;
    for (uint32_t piece = 0; piece < WEFT_MAX_SGE; ++piece) {
        send.sges.push_back(from.region.sge((piece * 8192) + 4090, piece * 37UL));
        pieces.push_back(to.region.sge((piece * 8192) + 4001, (15 - piece) * 37UL));
        std::ranges::copy(from.region.bytes.subspan((piece * 8192) + 4090, piece * 37UL),
                          std::back_inserter(sent));
    }
    Driver::post_receive(to.qp.receives, pieces);
    ASSERT_THAT(perform(send), succeeded());
    std::vector<std::byte> received;
    for (const weft_sge& piece : pieces) {
        std::ranges::copy(to.region.bytes.subspan(piece.addr - to.region.address, piece.length),
                          std::back_inserter(received));
    }
    EXPECT_EQ(received, sent);
}

TEST_F(Requester, InlineDataNeedsNoKeyAndSurvivesARetry) {
    connect();
    Send write = request(WEFT_OP_WRITE, 0);
    write.sges.clear();
    write.wqe.flags |= WEFT_SEND_INLINE;
    write.wqe.inline_length = WEFT_MAX_INLINE;
    write.extra = random_bytes(WEFT_MAX_INLINE, 5);
    tap.meddle = drop_nth(1, true);
    ASSERT_THAT(perform(write, 1s), succeeded());
    EXPECT_TRUE(std::ranges::equal(write.extra, to.region.bytes.first(WEFT_MAX_INLINE)));
}

TEST_F(Requester, ALostRequestIsNakedAndResentFromThereWithNoWait) {
    connect();
    tap.meddle = drop_nth(2, true);
    ASSERT_THAT(perform(request(WEFT_OP_WRITE, 4096)), succeeded());
    EXPECT_TRUE(regions_agree(4096));
    EXPECT_EQ(tap.received.at(0).aeth.get(Aeth::kind), AckKind::nak);
    EXPECT_EQ(tap.received.at(0).psn(), Psn{0xfffff1});
    EXPECT_EQ(tap.sent.size(), 4 + 3);
}

TEST_F(Requester, ALostAckTimesOutAndTheDuplicateIsNotExecuted) {
    connect();
    post_receive();
    post_receive();
    tap.meddle = drop_nth(1, false);
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 10), 67ms), IsEmpty());
    run(1ms); // code 14 is 67.1 ms
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
    EXPECT_EQ(Driver::poll(to.cq).size(), 1);
}

TEST_F(Requester, ALostReadResponseIsAskedForAgainFromThere) {
    connect();
    tap.meddle = drop_nth(3, false);
    ASSERT_THAT(perform(request(WEFT_OP_READ, 5000)), succeeded());
    EXPECT_TRUE(regions_agree(5000));
    ASSERT_EQ(tap.sent.size(), 2);
    EXPECT_EQ(tap.sent[1].reth.get(Reth::address), to.region.address + 2048);
    EXPECT_EQ(tap.sent[1].reth.get(Reth::length), 5000 - 2048);
}

TEST_F(Requester, AnAtomicWhoseAnswerIsLostIsNotRepeated) {
    connect();
    auto& word = *reinterpret_cast<uint64_t*>(to.region.bytes.data());
    word = 40;
    tap.meddle = drop_nth(1, false);
    ASSERT_THAT(perform(request(WEFT_OP_FETCH_ADD, 8).with(weft_atomic_segment{.swap_add = 2}), 1s),
                succeeded());
    EXPECT_EQ(word, 42);
    EXPECT_EQ(*reinterpret_cast<uint64_t*>(from.region.bytes.data()), 40);
    perform(
        request(WEFT_OP_COMPARE_SWAP, 8).with(weft_atomic_segment{.swap_add = 7, .compare = 41}));
    EXPECT_EQ(word, 42);
    perform(
        request(WEFT_OP_COMPARE_SWAP, 8).with(weft_atomic_segment{.swap_add = 7, .compare = 42}));
    EXPECT_EQ(word, 7);
}

TEST_F(Requester, GivesUpAfterItsRetriesAndFlushesTheRest) {
    settings.retry_count = 2;
    connect();
    tap.meddle = [](link::PacketPtr& packet, bool) { packet.reset(); };
    post(request(WEFT_OP_WRITE, 8));
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8), 1s),
                ElementsAre(WEFT_WC_RETRY_EXCEEDED, WEFT_WC_FLUSHED));
    EXPECT_EQ(tap.sent.size(), 2 * 3);
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), ElementsAre(WEFT_WC_FLUSHED));
}

TEST_F(Requester, WaitsAsLongAsTheRnrTimerSays) {
    settings.rnr_timer = 0;
    connect();
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 8), 50ms), IsEmpty());
    post_receive();
    run(605ms);
    EXPECT_THAT(Driver::poll(from.cq), IsEmpty());
    run(1ms);
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
}

TEST_F(Requester, SevenRnrRetriesMeansForEverAndStarvesNoOtherQp) {
    connect();
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 8), 50ms), IsEmpty());
    EXPECT_EQ(tap.sent.size(), 1 + (50'000 / 640));
    Qp waiting = to.qp;
    connect();
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), succeeded());
    Driver::post_receive(waiting.receives, {to.region.sge(0, 8)});
    run(1ms);
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
}

TEST_F(Requester, RunsOutOfRnrRetries) {
    settings.rnr_retry = 0;
    connect();
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 8)), ElementsAre(WEFT_WC_RNR_RETRY_EXCEEDED));
}

TEST_F(Requester, WithoutEndToEndCreditSendsOnlyAFirstPacket) {
    connect();
    perform(request(WEFT_OP_WRITE, 0)); // its ACK reports no receives
    tap.sent.clear();
    EXPECT_THAT(perform(request(WEFT_OP_SEND, 10'000)), IsEmpty());
    EXPECT_EQ(tap.sent.size(), 1);
    post_receive();
    run(1ms);
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
    EXPECT_TRUE(regions_agree(10'000));
}

TEST_F(Requester, KeepsToItsReadDepthAndFences) {
    settings.read_depth = 2;
    connect();
    tap.meddle = [](link::PacketPtr& packet, bool from_host) {
        packet = from_host ? std::move(packet) : nullptr;
    };
    for (int count = 0; count < 3; ++count) {
        post(request(WEFT_OP_READ, 8));
    }
    Send fenced = request(WEFT_OP_WRITE, 8);
    fenced.wqe.flags |= WEFT_SEND_FENCE;
    perform(fenced);
    EXPECT_EQ(tap.sent.size(), 2);
    size_t responses_before_write = 0;
    tap.received.clear();
    tap.meddle = [&](link::PacketPtr& packet, bool) {
        responses_before_write += packet->traits()(is_write) ? tap.received.size() : 0;
    };
    run(1s);
    EXPECT_EQ(Driver::poll(from.cq).size(), 4);
    EXPECT_EQ(responses_before_write, 3);
}

TEST_F(Requester, ABadEntryFailsInItsTurnAndOnlyItsOwnQp) {
    connect();
    Qp bystander = from.qp;
    const auto status_of = [&](const std::function<void(Send&)>& status_for,
                               weft_opcode opcode = WEFT_OP_WRITE) {
        connect();
        Send bad = request(opcode, 8);
        status_for(bad);
        post(request(WEFT_OP_WRITE, 5000));
        post(bad);
        const std::vector<int> all = perform(request(WEFT_OP_WRITE, 8));
        EXPECT_THAT(all, ElementsAre(WEFT_WC_SUCCESS, testing::_, WEFT_WC_FLUSHED));
        return all.at(1);
    };
    EXPECT_EQ(status_of([](Send& bad) { bad.wqe.opcode = 99; }), WEFT_WC_LOCAL_QP_OPERATION);
    EXPECT_EQ(status_of([](Send& bad) { bad.sges.resize(17); }), WEFT_WC_LOCAL_QP_OPERATION);
    EXPECT_EQ(status_of([](Send& bad) { bad.wqe.opcode = WEFT_OP_REGISTER; }),
              WEFT_WC_LOCAL_QP_OPERATION);
    EXPECT_EQ(status_of([](Send& bad) { bad.sges[0].length = max_message + 1; }),
              WEFT_WC_LOCAL_LENGTH);
    EXPECT_EQ(status_of([](Send& bad) { bad.sges[0].lkey ^= 1; }), WEFT_WC_LOCAL_PROTECTION);
    EXPECT_EQ(status_of([](Send& bad) { bad.sges[0].addr += region_size - 7; }),
              WEFT_WC_LOCAL_PROTECTION);
    EXPECT_EQ(
        status_of([&](Send& bad) { bad.sges[0] = a.make_region(8, all_access, 8).sge(0, 8); }),
        WEFT_WC_LOCAL_PROTECTION);
    EXPECT_EQ(
        status_of([&](Send& bad) { bad.sges[0] = a.make_region(8, 0).sge(0, 8); }, WEFT_OP_READ),
        WEFT_WC_LOCAL_PROTECTION);
    a.post(bystander, request(WEFT_OP_WRITE, 8));
    run();
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
}

TEST_F(Requester, AResponseOfTheWrongKindIsABadResponse) {
    connect();
    tap.meddle = [](link::PacketPtr& packet, bool from_host) {
        if (!from_host) {
            packet->bth.set(Bth::opcode, opcode(Service::rc, Operation::atomic_acknowledge));
        }
    };
    EXPECT_THAT(perform(request(WEFT_OP_READ, 8)), ElementsAre(WEFT_WC_BAD_RESPONSE));
}

TEST_F(Requester, APacketLongerThanALinksMtuIsNeverDelivered) {
    connect();
    hub().port(2).settings.neighbor_mtu = Mtu::b512;
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 1000), 1s), ElementsAre(WEFT_WC_RETRY_EXCEEDED));
    EXPECT_EQ(b.adapter.port(1).counters.receive_packets, 0);
    EXPECT_EQ(hub().port(2).counters.transmit_discards, 8);
}

TEST_F(Requester, LoopbackOnOneVlStarvesNoOther) {
    End self{a, from.lid};
    self.qp = a.make_qp(WEFT_QP_RC, self.cq);
    bring_up(self, self);
    settings.path.sl = 1;
    connect();
    run();
    Send long_write = request(WEFT_OP_WRITE, region_size); // four turns' worth
    long_write.wqe.rkey = self.region.key;
    a.post(self.qp, long_write);
    post(request(WEFT_OP_WRITE, 8));
    a.function.doorbells()->poll(now);
    fabric.shards().run_turn(now);
    fabric.shards().run_turn(now);
    EXPECT_TRUE(regions_agree(8));
    EXPECT_THAT(Driver::poll(self.cq), IsEmpty());
    run();
    EXPECT_THAT(statuses(Driver::poll(self.cq)), succeeded());
}

TEST_F(Requester, DrainsInSqdAndResumes) {
    connect();
    post(request(WEFT_OP_SEND, 8));
    run();
    a.command(WEFT_CMD_MODIFY_QP, from.qp.number,
              weft_qp_attr{.mask = WEFT_ATTR_STATE | WEFT_ATTR_NOTIFY_DRAINED,
                           .state = WEFT_QPS_SQD,
                           .notify_drained = 1});
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8)), IsEmpty());
    EXPECT_EQ(a.query(from.qp).draining, 1);
    post_receive();
    run(1ms);
    EXPECT_THAT(a.events(), one_event(WEFT_EVENT_QP_DRAINED, from.qp.number));
    EXPECT_EQ(Driver::poll(from.cq).size(), 1);
    a.set_state(from.qp, WEFT_QPS_RTS);
    run();
    EXPECT_THAT(statuses(Driver::poll(from.cq)), succeeded());
}

class Migration : public Pair {
  public:
    /// The alternate path differs in its service level. The responder's may also name a wrong peer.
    void arm(uint16_t responders_peer) {
        connect();
        for (const auto& [end, peer] :
             {std::pair{&from, to.lid}, std::pair{&to, responders_peer}}) {
            end->driver.command(WEFT_CMD_MODIFY_QP, end->qp.number,
                                weft_qp_attr{.alternate = {.dlid = peer, .sl = 1, .port = 1},
                                             .mask = WEFT_ATTR_ALTERNATE | WEFT_ATTR_MIGRATION,
                                             .alternate_timeout = 14,
                                             .migration = WEFT_MIGRATION_REARM});
        }
        perform(request(WEFT_OP_WRITE, 0));
        tap.meddle = [](link::PacketPtr& packet, bool) {
            packet = packet->lrh.get(Lrh::sl) == 0 ? nullptr : std::move(packet);
        };
    }
};

TEST_F(Migration, MovesBothEndsWhenThePathFails) {
    arm(from.lid);
    EXPECT_EQ(a.query(from.qp).migration, WEFT_MIGRATION_ARMED);
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 3000), 1s), succeeded());
    EXPECT_TRUE(regions_agree(3000));
    EXPECT_THAT(a.events(), one_event(WEFT_EVENT_QP_MIGRATED, from.qp.number));
    EXPECT_THAT(b.events(), one_event(WEFT_EVENT_QP_MIGRATED, to.qp.number));
}

TEST_F(Migration, IsRefusedFromTheWrongPlace) {
    arm(3);
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 8), 2s), ElementsAre(WEFT_WC_RETRY_EXCEEDED));
    EXPECT_THAT(b.events(),
                testing::Contains(testing::Pair(WEFT_EVENT_QP_MIGRATION_ERROR, to.qp.number)));
}

class Lossy : public Pair, public testing::WithParamInterface<unsigned> {};

/// Each request has a slice of the regions to itself, so the order of execution cannot matter.
TEST_P(Lossy, EveryRequestIsExecutedOnceAndCompletesInOrder) {
    constexpr uint32_t count = 120;
    constexpr uint32_t slice = 8192;
    std::mt19937 random{GetParam()};
    settings.mtu = raw(Mtu::b256);
    connect();
    tap.meddle = [&](link::PacketPtr& packet, bool from_host) {
        if (random() % 50 == 0) {
            tap.pass(fabric.scheduler().packets().clone(*packet), from_host);
        } else if (random() % 40 == 0) {
            packet.reset();
        }
    };
    std::vector<std::byte> expected_from(from.region.bytes.begin(), from.region.bytes.end());
    std::vector<std::byte> expected_to(to.region.bytes.begin(), to.region.bytes.end());
    size_t receives = 0;
    for (uint32_t offset = 0; offset < count * slice; offset += slice) {
        const weft_opcode opcode = std::array{WEFT_OP_SEND, WEFT_OP_WRITE, WEFT_OP_WRITE_IMM,
                                              WEFT_OP_READ, WEFT_OP_FETCH_ADD}
                                       .at(random() % 5);
        const size_t length =
            opcode == WEFT_OP_FETCH_ADD ? 8 : random() % (random() % 2 == 0 ? slice : 300);
        Send send = request(opcode, length);
        send.sges[0].addr += offset;
        send.wqe.remote_addr += offset;
        const bool fetches = opcode == WEFT_OP_READ || opcode == WEFT_OP_FETCH_ADD;
        std::memcpy(&(fetches ? expected_from : expected_to)[offset],
                    &(fetches ? expected_to : expected_from)[offset], length);
        if (opcode == WEFT_OP_FETCH_ADD) {
            send.with(weft_atomic_segment{.swap_add = 1});
            ++*reinterpret_cast<uint64_t*>(&expected_to[offset]);
        }
        post(send);
        run(random() % 4 == 0 ? 1ms : 0ms);
        if (opcode == WEFT_OP_SEND || opcode == WEFT_OP_WRITE_IMM) { // sometimes late
            Driver::post_receive(to.qp.receives, {to.region.sge(offset, slice)});
            ++receives;
        }
    }
    run(60s);

    const std::vector<weft_cqe> completions = Driver::poll(from.cq);
    ASSERT_EQ(statuses(completions), std::vector<int>(count, WEFT_WC_SUCCESS));
    EXPECT_TRUE(std::ranges::is_sorted(completions, {}, &weft_cqe::tag));
    EXPECT_EQ(statuses(Driver::poll(to.cq)), std::vector<int>(receives, WEFT_WC_SUCCESS));
    EXPECT_EQ(std::memcmp(from.region.bytes.data(), expected_from.data(), region_size), 0);
    EXPECT_EQ(std::memcmp(to.region.bytes.data(), expected_to.data(), region_size), 0);
}

INSTANTIATE_TEST_SUITE_P(Seed, Lossy, testing::Range(1U, 31U));

} // namespace
} // namespace weft::test
