// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// In-network reduction: the arithmetic, and jobs with real bytes under faults.
#include "base/format.hpp"
#include "faults/faults.hpp"
#include "subnet.hpp"
#include "support/reducer.hpp"
#include "switch/aggregation/arithmetic.hpp"
#include "topology/parse.hpp"

#include <cmath>

namespace weft::test {
namespace {

using wire::reduction::Failure;
using wire::reduction::Operator;
using wire::reduction::Type;
using Member = Reducer::Member;

template <class Number>
std::vector<std::byte> bytes_of_numbers(const std::vector<Number>& numbers) {
    const auto bytes = as_bytes(std::span{numbers});
    return {bytes.begin(), bytes.end()};
}

template <class Number>
std::vector<Number> folded(Operator op, Type type, std::vector<Number> a,
                           const std::vector<Number>& b) {
    switching::fold(op, type, as_writable_bytes(std::span{a}), as_bytes(std::span{b}));
    return a;
}

/// Against the compiler's own scalar arithmetic, at a length that leaves part of a vector over.
template <class Number, class Summed = Number> void check_arithmetic(Type type) {
    std::mt19937_64 random{raw(type)};
    std::vector<Number> a(1003);
    std::vector<Number> b(a.size());
    for (auto* numbers : {&a, &b}) {
        std::ranges::generate(*numbers, [&] {
            return std::is_integral_v<Number>
                       ? static_cast<Number>(random())
                       : static_cast<Number>(std::normal_distribution{0.0, 50.0}(random));
        });
    }
    std::array<std::vector<Number>, 3> expected;
    for (size_t at = 0; at < a.size(); ++at) {
        expected[0].push_back(
            static_cast<Number>(static_cast<Summed>(a[at]) + static_cast<Summed>(b[at])));
        expected[1].push_back(std::min(a[at], b[at]));
        expected[2].push_back(std::max(a[at], b[at]));
    }
    for (const Operator op : {Operator::sum, Operator::minimum, Operator::maximum}) {
        EXPECT_EQ(bytes_of_numbers(folded(op, type, a, b)), bytes_of_numbers(expected.at(raw(op))))
            << int{raw(type)} << ' ' << int{raw(op)};
    }
}

TEST(Arithmetic, EachTypeAgreesWithScalars) {
    check_arithmetic<int32_t, uint32_t>(Type::i32);
    check_arithmetic<uint32_t>(Type::u32);
    check_arithmetic<int64_t, uint64_t>(Type::i64);
    check_arithmetic<uint64_t>(Type::u64);
    check_arithmetic<float>(Type::f32);
    check_arithmetic<double>(Type::f64);
    check_arithmetic<_Float16, double>(Type::f16);
    check_arithmetic<__bf16, double>(Type::bf16);
}

TEST(Arithmetic, BrainFloatsRoundTiesToEvenAndKeepTheirLimits) {
    // 256 + 1, 258 + 1, the greatest twice, infinity less itself, and the least twice.
    const auto sums =
        folded<uint16_t>(Operator::sum, Type::bf16, {0x4380, 0x4381, 0x7f7f, 0x7f80, 1},
                         {0x3f80, 0x3f80, 0x7f7f, 0xff80, 1});
    const auto nan = testing::AnyOf(0x7fc0, 0xffc0); // IEEE 754 leaves its sign to the CPU
    EXPECT_THAT(sums, testing::ElementsAre(0x4380, 0x4382, 0x7f80, nan, 2));
}

struct Reduction : testing::Test {
    explicit Reduction(const std::string& topology = "fat-tree:16,levels=3") : net(topology) {
        for (const std::string name : {"node1", "node2", "node3", "node16"}) {
            drivers.push_back(&net.add_driver(name, 12 << 20));
        }
        net.sweep();
    }

    /// The fifth is in the first one's host.
    void join(uint32_t members = 5) {
        for (uint32_t rank = 0; rank < members; ++rank) {
            job.emplace_back(net, *drivers[rank % drivers.size()], Reducer::Place{rank, members});
        }
        run_reducers(net, job);
    }

    void break_by(const std::string& words) {
        faults.add({faults::read_fault(split(words, " "), {net.fabric.topology()})});
    }

    /// Returns the sums.
    std::vector<std::byte> give_integers(size_t count) {
        std::vector<uint32_t> sums(count);
        for (Reducer& each : job) {
            std::vector<uint32_t> numbers(count);
            std::ranges::generate(numbers, std::ref(random));
            std::ranges::transform(sums, numbers, sums.begin(), std::plus{});
            each.input = bytes_of_numbers(numbers);
        }
        return bytes_of_numbers(sums);
    }

    void start_all(const Member::Operation& operation) {
        std::ranges::for_each(job, [&](Reducer& each) { each.start(operation); });
    }

    void expect_right_sums(size_t count) {
        const std::vector<std::byte> sums = give_integers(count);
        start_all({Operator::sum, Type::u32, sums.size()});
        run_reducers(net, job);
        for (const Reducer& each : job) {
            ASSERT_EQ(each.member.state(), Member::State::idle);
            ASSERT_TRUE(each.output == sums) << count;
        }
    }

    void expect_failure(std::initializer_list<Failure> causes) {
        run_reducers(net, job, 10s);
        for (const Reducer& each : job) {
            EXPECT_EQ(each.member.state(), Member::State::failed);
            EXPECT_THAT(causes, testing::Contains(each.member.failure()));
        }
    }

    /// The sum over the switches.
    template <class Count> uint64_t in_switches(Count count) {
        uint64_t sum = 0;
        for (size_t index = 0; net.fabric.node(index).is_switch(); ++index) {
            sum += count(net.fabric.switch_at(index).aggregator());
        }
        return sum;
    }
    uint64_t branches() {
        return in_switches([](const auto& aggregator) { return aggregator.branches().size(); });
    }

    Network net;
    faults::Faults faults{net.fabric};
    std::vector<Driver*> drivers;
    std::list<Reducer> job;
    std::mt19937 random;
};

TEST_F(Reduction, TheSwitchesAddAndEachHostSendsItsDataOnce) {
    join();
    EXPECT_EQ(branches(), 6); // three leaves, two above those, and a root
    for (const size_t count : {0, 1, 1023, 1024, 1025, 200'000}) {
        expect_right_sums(count);
    }
    const uint64_t chunks = 1 + 1 + 1 + 1 + 2 + 196;
    EXPECT_EQ(in_switches([](const auto& each) { return each.counters.reductions; }), 6 * chunks);
    EXPECT_EQ(net.port("node16:1").counters.transmit_packets, 1 + chunks);
}

TEST_F(Reduction, OnlyTheRootGetsAReductionAndOnlyItGivesABroadcast) {
    join();
    const std::vector<std::byte> sums = give_integers(5000);
    Reducer& root = *std::next(job.begin(), 2);
    for (Reducer& each : job) {
        each.start({.op = Operator::sum,
                    .type = Type::u32,
                    .bytes = sums.size(),
                    .takes = hosts::ReductionMember::Range::all_if(&each == &root)});
    }
    run_reducers(net, job);
    EXPECT_TRUE(root.output == sums);
    EXPECT_LT(net.port("node16:1").counters.receive_words, 100);

    for (Reducer& each : job) {
        each.start({.bytes = 9999,
                    .gives = hosts::ReductionMember::Range::all_if(&each == &root),
                    .takes = hosts::ReductionMember::Range::all_if(&each != &root)});
    }
    run_reducers(net, job);
    for (const Reducer& each : job) {
        EXPECT_EQ(std::ranges::equal(each.output, std::span{root.input}.first(9999)),
                  &each != &root);
    }
}

TEST_F(Reduction, ABarrierWaitsForASlowMemberForAsLongAsItIsAlive) {
    join();
    std::for_each(job.begin(), std::prev(job.end()), [](Reducer& each) { each.start({}); });
    run_reducers(net, job, 30s);
    EXPECT_EQ(std::ranges::count_if(job, &Reducer::is_waiting), 4);
    job.back().start({});
    run_reducers(net, job, 1ms);
    for (const Reducer& each : job) {
        EXPECT_EQ(each.member.state(), Member::State::idle);
    }
}

TEST_F(Reduction, LostRepeatedAndLatePacketsChangeNoBit) {
    join();
    std::vector<float> by_rank(100'000);
    for (Reducer& each : job) {
        std::vector<float> numbers(by_rank.size());
        std::ranges::generate(numbers,
                              [&] { return std::lognormal_distribution<float>{0, 5}(random); });
        std::ranges::transform(by_rank, numbers, by_rank.begin(), std::plus{});
        each.input = bytes_of_numbers(numbers);
    }
    const auto sum = [&] {
        start_all({Operator::sum, Type::f32, job.front().input.size()});
        run_reducers(net, job);
        for (const Reducer& each : job) {
            EXPECT_EQ(each.member.state(), Member::State::idle);
            EXPECT_TRUE(each.output == job.front().output);
        }
        return job.front().output;
    };
    const std::vector<std::byte> undisturbed = sum();
    EXPECT_FALSE(undisturbed == bytes_of_numbers(by_rank)); // so the order does matter
    for (unsigned number = 1; number <= 20; ++number) {
        break_by(weft::format("loss switch{} rate=3%", number));
        break_by(weft::format("duplicate switch{} rate=5%", number));
        break_by(weft::format("delay switch{} rate=10% time=3ms", number));
    }
    EXPECT_TRUE(sum() == undisturbed);
    EXPECT_GT(in_switches([](const auto& each) { return each.counters.repeats; }), 100);
    expect_right_sums(70'000);
}

TEST_F(Reduction, JoiningSurvivesLoss) {
    break_by("loss node1 rate=60%");
    break_by("loss node16 direction=in count=5");
    join();
    expect_right_sums(10);
}

TEST_F(Reduction, ADeadMemberIsAnError) {
    join();
    job.back().die();
    job.pop_back();
    start_all({});
    expect_failure({Failure::member_gone});
    EXPECT_EQ(branches(), 0);
}

TEST_F(Reduction, ATreeWhoseMembersHaveAllDiedGoes) {
    join();
    std::ranges::for_each(job, &Reducer::die);
    net.run(6s);
    EXPECT_EQ(branches(), 0);
    EXPECT_FALSE(net.fabric.shards().run_turn(net.now));
}

struct DeadSwitch : Reduction, testing::WithParamInterface<const char*> {};

TEST_P(DeadSwitch, IsAnError) {
    join();
    const std::vector<std::byte> sums = give_integers(200'000);
    break_by(GetParam());
    start_all({Operator::sum, Type::u32, sums.size()});
    expect_failure({Failure::switch_gone, Failure::no_answer, Failure::member_gone});
}
INSTANTIATE_TEST_SUITE_P(Reduction, DeadSwitch,
                         testing::Values("dead-switch switch1 after=50",
                                         "dead-switch switch17 after=50",
                                         "dead-switch switch9 after=50 for=1ms",
                                         "black-hole node3"));

TEST_F(Reduction, MembersThatDisagreeAllGetAnError) {
    join();
    give_integers(100);
    for (Reducer& each : job) {
        each.start({Operator::sum, Type::u32, &each == &job.back() ? 200U : 400U});
    }
    expect_failure({Failure::disagreement});
}

TEST_F(Reduction, ACableThatCarriesOnlyShortPacketsIsAnError) {
    join();
    const std::vector<std::byte> sums = give_integers(5000);
    for (const std::string uplink : {"switch8:3", "switch8:4"}) {
        net.port(uplink).settings.neighbor_mtu = Mtu::b256;
    }
    start_all({Operator::sum, Type::u32, sums.size()});
    expect_failure({Failure::switch_gone});
}

TEST_F(Reduction, AMemberThatDiedWhileItWaitedIsNotInTheTree) {
    std::list<Reducer> earlier;
    earlier.emplace_back(net, *drivers[3], Reducer::Place{1, 2});
    net.run(1ms);
    earlier.front().die();
    net.run(1s);
    job.emplace_back(net, *drivers[0], Reducer::Place{0, 2});
    run_reducers(net, job, 200ms);
    job.emplace_back(net, *drivers[1], Reducer::Place{1, 2});
    run_reducers(net, job);
    expect_right_sums(10);
}

TEST_F(Reduction, JobsOfOneNumberInTwoPartitionsStayApart) {
    std::list<Reducer> other;
    for (const std::string port : {"node1:1", "node2:1"}) {
        net.set_pkeys(port, {0xffff, 0x8001});
    }
    for (const auto& [rank, pkey_index] :
         std::initializer_list<std::pair<uint32_t, uint16_t>>{{0, 0}, {1, 1}, {1, 0}, {0, 1}}) {
        (pkey_index == 0 ? job : other)
            .emplace_back(net, *drivers[rank], Reducer::Place{rank, 2, 1, pkey_index});
        net.run(1ms);
    }
    for (int turn = 0; turn < 2; ++turn) {
        std::swap(job, other);
        run_reducers(net, job);
        expect_right_sums(10);
    }

    // The same port and QP, once the manager has moved it to another partition.
    net.set_pkeys("node1:1", {0x8001});
    start_all({});
    run_reducers(net, job, 100ms);
    EXPECT_EQ(std::ranges::count_if(job, &Reducer::is_waiting), 2);
}

TEST_F(Reduction, ALimitedMemberMayNotJoin) {
    net.set_pkeys("node1:1", {0x7fff});
    join(1);
    expect_failure({Failure::not_a_full_member});
}

struct SmallMtu : Reduction {
    SmallMtu() : Reduction("spine-leaf:16,mtu=1024,rate=10G") {}
};

TEST_F(SmallMtu, ChunksFitTheCables) {
    join();
    expect_right_sums(50'000);
    EXPECT_EQ(net.total(&link::Counters::transmit_discards), 0);
}

} // namespace
} // namespace weft::test
