// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Page faults, with a driver that answers only when the test says so.
#include "subnet.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Puts a region's bytes behind a key that has no page at first.
class Pager {
  public:
    Pager(Driver& driver, Region& region)
        : driver_(driver), region_(region),
          entries_(reinterpret_cast<uint64_t*>(driver.allocate(4096).data()),
                   region.bytes.size() / 4096) {
        region.key = driver.make_key(
            {.pages = {.root = driver.address_of(entries_.data()), .levels = 1, .page_shift = 12},
             .iova = region.address,
             .length = region.bytes.size(),
             .pd = Driver::pd,
             .access = all_access,
             .type = WEFT_KEY_PAGED});
    }

    /// Supplies one page, and no more right than was asked for. Returns whether there was a fault.
    bool answer(const Qp& qp, bool refuses = false) {
        weft_page_fault fault{};
        if (driver_.try_command(WEFT_CMD_QUERY_FAULT, qp.number, fault) != WEFT_CMD_OK) {
            return false;
        }
        EXPECT_EQ(fault.key, region_.key);
        if (refuses) {
            fault.flags |= WEFT_FAULT_FAILED;
        } else {
            entries_[fault.offset / 4096] |=
                driver_.address_of(&region_.bytes[fault.offset / 4096 * 4096]) | WEFT_PAGE_PRESENT |
                ((fault.flags & WEFT_FAULT_WRITE) != 0 ? WEFT_PAGE_WRITABLE : 0);
        }
        driver_.command(WEFT_CMD_RESOLVE_FAULT, qp.number, fault);
        return true;
    }

    void take_page(size_t page) {
        entries_[page % entries_.size()] = 0;
        driver_.command(WEFT_CMD_INVALIDATE_PAGES, 0);
    }

  private:
    Driver& driver_;
    Region& region_;
    std::span<uint64_t> entries_;
};

struct OnDemand : Pair {
    /// Answers faults at both ends until a request completes.
    std::vector<int> serve(const std::function<void()>& each_step = [] {}) {
        for (unsigned step = 0; step < 100'000; ++step) {
            run(200us);
            if (const auto completions = Driver::poll(from.cq); !completions.empty()) {
                return statuses(completions);
            }
            each_step();
            local.answer(from.qp);
            remote.answer(to.qp);
        }
        return {};
    }

    Pager local{a, from.region};
    Pager remote{b, to.region};
};

TEST_F(OnDemand, EachOperationArrivesThoughPagesComeAndGoAndPacketsAreLost) {
    constexpr size_t length = 100'000;
    std::mt19937 dice{1};
    connect();
    tap.meddle = [&](link::PacketPtr& packet, bool) {
        if (dice() % 50 == 0) {
            packet.reset();
        }
    };
    for (unsigned round = 0; round < 12; ++round) {
        const weft_opcode opcode = std::array{WEFT_OP_WRITE, WEFT_OP_READ, WEFT_OP_SEND}[round % 3];
        std::ranges::copy(random_bytes(length, round + 10), from.region.bytes.begin());
        post_receive();
        post(request(opcode, length));
        EXPECT_THAT(serve([&] {
                        if (dice() % 20 == 0) {
                            (dice() % 2 == 0 ? local : remote).take_page(dice() % 25);
                        }
                    }),
                    succeeded());
        EXPECT_TRUE(regions_agree(length)) << round;
    }
}

TEST_F(OnDemand, AnAtomicWhoseResultHasNoPageIsExecutedOnce) {
    connect();
    std::ranges::fill(to.region.bytes.first(8), std::byte{});
    post(request(WEFT_OP_FETCH_ADD, 8).with(weft_atomic_segment{.swap_add = 5}));
    EXPECT_THAT(serve(), succeeded());
    EXPECT_EQ(to.region.bytes[0], std::byte{5});
    EXPECT_EQ(from.region.bytes[0], std::byte{0});
}

TEST_F(OnDemand, ASlowFaultCostsNoRetryAndHoldsUpNoOtherQp) {
    connect();
    post(request(WEFT_OP_WRITE, 8));
    run(10s);
    EXPECT_THAT(a.events(), one_event(WEFT_EVENT_QP_PAGE_FAULT, from.qp.number));
    EXPECT_THAT(Driver::poll(from.cq), IsEmpty());

    const Qp stalled = from.qp;
    const Qp its_peer = to.qp;
    connect();
    EXPECT_THAT(perform(request(WEFT_OP_WRITE, 0)), succeeded());
    from.qp = stalled;
    to.qp = its_peer;
    EXPECT_THAT(serve(), succeeded());
    EXPECT_TRUE(regions_agree(8));
}

TEST_F(OnDemand, APageThatIsRefusedInTheMiddleOfAReadFailsIt) {
    connect();
    post(request(WEFT_OP_READ, 40'000));
    ASSERT_THAT(serve(), succeeded());
    tap.meddle = [](link::PacketPtr& packet, bool from_host) {
        if (!from_host) {
            packet.reset();
        }
    };
    post(request(WEFT_OP_READ, 40'000));
    run();
    tap.meddle = {};
    remote.take_page(5);
    EXPECT_THAT(serve([&] { remote.answer(to.qp, true); }), ElementsAre(WEFT_WC_REMOTE_ACCESS));
}

TEST_F(OnDemand, ARefusedPageFailsAWriteBeforeItsFirstByte) {
    connect();
    post(request(WEFT_OP_WRITE, 4096));
    ASSERT_THAT(serve(), succeeded());
    const std::byte first = to.region.bytes[0];
    from.region.bytes[0] = ~first;
    post(request(WEFT_OP_WRITE, 10'000));
    EXPECT_THAT(serve([&] { remote.answer(to.qp, true); }), ElementsAre(WEFT_WC_REMOTE_ACCESS));
    EXPECT_EQ(to.region.bytes[0], first);
}

} // namespace
} // namespace weft::test
