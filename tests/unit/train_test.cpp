// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Trains change no byte, completion or counter: the same seeded work runs with them and without.
#include "subnet.hpp"

namespace weft::test {
namespace {

using namespace wire;

/// Sits in a cable, and passes everything on at once: trains either whole, or packet by packet.
class Siding final : public link::PortOwner {
  public:
    Siding(link::Port& host, link::Port& hub, link::Scheduler& scheduler, bool uncouples)
        : uncouples_(uncouples), near_(scheduler, *this, 1, {}), far_(scheduler, *this, 2, {}) {
        near_.connect(host);
        far_.connect(hub);
        for (const PortState state : {PortState::armed, PortState::active}) {
            for (link::Port* port : {&host, &near_, &far_, &hub}) {
                port->enter(state);
            }
        }
    }
    ~Siding() override {
        near_.disconnect();
        far_.disconnect();
    }

    void receive(link::Port& port, link::PacketPtr& packet) override {
        link::Port& exit = &port == &near_ ? far_ : near_;
        followers += packet->followers;
        while (uncouples_ && packet->followers != 0) {
            exit.cut_through(packet->pool->uncouple(*packet));
        }
        exit.cut_through(std::move(packet));
    }
    void state_changed(link::Port& /*port*/, PortState /*previous*/) override {}

    unsigned followers = 0;

  private:
    bool uncouples_;
    link::Port near_;
    link::Port far_;
};

enum class Trouble : uint8_t {
    none,
    short_receive,
    source_ends,
    destination_ends,
    small_mtu,
    no_route,
    other_partition,
    closed_vl,
    count,
};

class Journey final : public Pair {
  public:
    Journey(unsigned seed, bool uncoupled)
        : random_(seed), trouble_(static_cast<Trouble>(seed % raw(Trouble::count))),
          first_(a.adapter.port(1), hub().port(1), fabric.scheduler(), uncoupled),
          second_(b.adapter.port(1), hub().port(2), fabric.scheduler(), uncoupled) {
        const bool reliable = pick(4) != 0;
        settings.mtu = raw(Mtu::b1024) + pick(3);
        connect(reliable ? WEFT_QP_RC : WEFT_QP_UC);
        make_trouble();
        for (int message = 0; message < 3; ++message) {
            post_one(
                std::array{WEFT_OP_SEND, WEFT_OP_WRITE_IMM, WEFT_OP_READ}[pick(reliable ? 3 : 2)]);
        }
        run(10s);
    }
    void TestBody() override {}

    [[nodiscard]] unsigned followers() const { return first_.followers + second_.followers; }

    auto outcome() {
        std::vector<link::Counters> counters{hub().port(1).counters, hub().port(2).counters};
        std::vector<std::vector<int>> completions;
        std::vector<std::string> memory;
        for (End* end : {&from, &to}) {
            counters.push_back(end->driver.adapter.port(1).counters);
            completions.push_back(statuses(Driver::poll(end->cq)));
            memory.emplace_back(reinterpret_cast<char*>(end->region.bytes.data()), region_size);
        }
        return std::tuple{counters, completions, memory};
    }

  private:
    uint32_t pick(uint32_t count) { return random_() % count; }

    void make_trouble() {
        if (trouble_ == Trouble::small_mtu) {
            hub().port(1 + pick(2)).settings.neighbor_mtu = Mtu::b512;
        } else if (trouble_ == Trouble::no_route) {
            ask(hub(), make_smp(Method::set, SmAttribute::switch_info));
        } else if (trouble_ == Trouble::other_partition) {
            b.adapter.end_port(1).pkeys[0] = PKey{0x8005};
        } else if (trouble_ == Trouble::closed_vl) {
            hub().port(2).set_sl_to_vl(1, link::SlToVl{0x4444'4444'4444'4444});
            b.adapter.port(1).settings.operational_vls = 1;
        }
    }

    /// Two pieces of the region, of which the second may be beyond its end.
    std::vector<weft_sge> pieces(const End& end, uint32_t length, bool beyond) {
        const uint32_t first = pick(length);
        return {
            end.region.sge(pick(4096), first),
            end.region.sge((beyond ? region_size : region_size / 2) + pick(4096), length - first)};
    }

    void post_one(weft_opcode opcode) {
        const uint32_t length = 20'000 + pick(300'000);
        const bool reads = opcode == WEFT_OP_READ;
        Send send = request(opcode, length);
        send.wqe.remote_addr += pick(4096);
        send.sges = pieces(from, length,
                           trouble_ == (reads ? Trouble::destination_ends : Trouble::source_ends));
        if (!reads) {
            Driver::post_receive(
                to.qp.receives, pieces(to, trouble_ == Trouble::short_receive ? length / 2 : length,
                                       trouble_ == Trouble::destination_ends));
        }
        post(send);
    }

    std::minstd_rand random_;
    Trouble trouble_;
    Siding first_;
    Siding second_;
};

TEST(Trains, ChangeNoByteAndNoCounter) {
    unsigned with_trains = 0;
    for (unsigned seed = 1; seed <= 96; ++seed) {
        Journey whole{seed, false};
        with_trains += whole.followers() != 0 ? 1 : 0;
        const auto [counters, completions, memory] = whole.outcome();
        const auto expected = Journey{seed, true}.outcome();
        EXPECT_EQ(counters, std::get<0>(expected)) << seed;
        EXPECT_EQ(completions, std::get<1>(expected)) << seed;
        EXPECT_TRUE(memory == std::get<2>(expected)) << seed;
    }
    EXPECT_GT(with_trains, 64);
}

TEST_F(Pair, ATrainIsReadOnceFromAnyListOfScatteredPages) {
    constexpr uint32_t pages = 256;
    constexpr uint32_t each = (2 << 12) + 2;
    auto* table = reinterpret_cast<uint64_t*>(a.allocate(4096).data());
    for (uint32_t page = 0; page < pages; ++page) {
        table[page] = a.address_of(&from.region.bytes[(pages - 1 - page) << 12]);
    }
    const uint32_t key =
        a.make_key({.pages = {.root = a.address_of(table), .levels = 1, .page_shift = 12},
                    .length = pages << 12,
                    .pd = Driver::pd});
    settings.mtu = raw(Mtu::b4096);
    connect();
    Send send = request(WEFT_OP_WRITE, 0);
    send.sges.clear();
    for (uint64_t entry = 0; entry < WEFT_MAX_SGE; ++entry) {
        send.sges.push_back({(entry << 14) + 4095, each, key});
    }
    EXPECT_THAT(perform(send), succeeded());
    EXPECT_EQ(a.function.resources()->keys.record.counters[0], WEFT_MAX_SGE * each);
}

TEST_F(Pair, QpsShareAPortAlikeWhateverTheLengthOfTheirMessages) {
    const Siding straight{a.adapter.port(1), hub().port(1), fabric.scheduler(), false};
    settings.mtu = raw(Mtu::b4096);
    connect();
    End second{a, 1};
    End sink{b, 2};
    second.qp = a.make_qp(WEFT_QP_RC, second.cq);
    sink.qp = b.make_qp(WEFT_QP_RC, sink.cq);
    bring_up(second, sink);
    bring_up(sink, second);
    for (int message = 0; message < 64; ++message) {
        post(request(WEFT_OP_WRITE, region_size));
        a.post(second.qp, request(WEFT_OP_WRITE, region_size / 16));
    }
    for (int turn = 0; turn < 4; ++turn) {
        a.function.poll(now);
        fabric.shards().run_turn(now);
    }
    const auto received = [&](const End& end) {
        return Psn{b.query(end.qp).recv_psn} - Psn{settings.recv_psn};
    };
    EXPECT_GT(received(to), 400);
    EXPECT_NEAR(received(to), received(sink), 2 * link::longest_train);
}

TEST_F(Pair, ATrainThatEndsAtASwitchIsCountedOnce) {
    settings.mtu = raw(Mtu::b4096);
    to.lid = switch_lid;
    const Siding straight{a.adapter.port(1), hub().port(1), fabric.scheduler(), false};
    connect(WEFT_QP_UC);
    const uint64_t before = hub().port(0).counters.transmit_packets;
    for (int message = 0; message < 2; ++message) {
        perform(request(WEFT_OP_WRITE, 16 << 12));
    }
    EXPECT_GT(straight.followers, 0);
    EXPECT_EQ(hub().port(0).counters.transmit_packets - before, 32);
}

} // namespace
} // namespace weft::test
