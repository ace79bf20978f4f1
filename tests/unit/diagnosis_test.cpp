// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Each kind of trouble, at many places chosen by a seed, in virtual time.
#include "base/format.hpp"
#include "diagnosis/diagnosis.hpp"
#include "faults/faults.hpp"
#include "routes/analysis.hpp"
#include "subnet.hpp"
#include "telemetry/readers.hpp"
#include "topology/parse.hpp"

namespace weft::test {
namespace {

using telemetry::SubnetManager;
using testing::ElementsAre;
using testing::IsEmpty;

class Diagnosis : public testing::TestWithParam<unsigned> {
  protected:
    static constexpr unsigned hosts = 16;

    unsigned roll(unsigned count) { return 1 + (dice() % count); }
    std::string any_host() { return weft::format("node{}", roll(hosts)); }
    /// Leaves have four hosts and then two cables to each of two spines.
    std::string any_uplink() { return weft::format("switch{}:{}", roll(4), 4 + roll(4)); }
    [[nodiscard]] std::string peer_of(const std::string& port) const {
        return net.fabric.topology().name_of(
            net.fabric.cable_at(net.end(port)).other(net.end(port)));
    }

    void inject(const std::string& words) {
        faults.add({faults::read_fault(split(words, " "), {net.fabric.topology()})}, GetParam());
        net.run(1us);
    }
    /// Each host to its neighbour on the same leaf, so that no two flows share a link.
    void load() {
        for (unsigned host = 0; host < hosts; ++host) {
            net.send({{weft::format("node{}", host + 1), weft::format("node{}", (host ^ 1) + 1)}});
        }
    }
    void add_manager(const std::string& host, SubnetManager::State state, unsigned priority) {
        net.node(host).end_port(1).capabilities |= wire::is_sm;
        managers.push_back({net.end(host + ":1"), state, priority});
    }

    /// "KIND at PLACE" for each finding.
    std::vector<std::string> diagnose(link::Time watch = 100ms) {
        net.run(100ms);
        telemetry::DiagnosisInput input{.before = telemetry::read_ports(net.fabric),
                                        .managers = managers};
        net.run(watch);
        input.after = telemetry::read_ports(net.fabric);
        input.routes.nodes = telemetry::read_routes(net.fabric);
        input.credit_loop = assess(input.routes).credit_loop;
        std::vector<std::string> found;
        for (const telemetry::Finding& finding : telemetry::diagnose(input)) {
            found.push_back(weft::format("{} at {}", finding.kind, finding.place));
        }
        return found;
    }

    void SetUp() override { add_manager("node1", SubnetManager::master, 5); }

    std::mt19937 dice{GetParam()};
    Network net{"spine-leaf:16,leaves=4,spines=2,links=2,rate=100M"};
    faults::Faults faults{net.fabric};
    std::vector<SubnetManager> managers;
};

INSTANTIATE_TEST_SUITE_P(Seeds, Diagnosis, testing::Range(1U, 5U));

TEST_P(Diagnosis, IsSilentOnAHealthyFabricUnderLoad) {
    add_manager(weft::format("node{}", 1 + roll(hosts - 1)), SubnetManager::standby, 1);
    load();
    EXPECT_THAT(diagnose(), IsEmpty());
    EXPECT_GT(net.port("node16:1").counters.receive_words, 500'000);
}

TEST_P(Diagnosis, NamesADegradedLinkAndOneThatIsDown) {
    const std::string slow = any_uplink();
    inject("degrade " + slow + (GetParam() % 2 == 0 ? " width=1x" : " speed=EDR"));
    EXPECT_THAT(diagnose(), testing::Contains("link-inactive at " + slow));
    net.sweep();
    EXPECT_THAT(diagnose(), ElementsAre("degraded at " + slow));
    inject("link-down " + slow);
    net.sweep();
    EXPECT_THAT(diagnose(), ElementsAre("link-down at " + slow));
}

TEST_P(Diagnosis, NamesAFlappingLinkAtAnyPhase) {
    const std::string port = any_uplink();
    inject("flap " + port);
    net.sweep();
    net.run(roll(6000) * 1ms);
    EXPECT_THAT(diagnose(7s), ElementsAre("flapping at " + port));
}

TEST_P(Diagnosis, NamesThePortThatReceivesBitErrorsUntilItsCountersAreCleared) {
    const std::string host = any_host();
    inject("bit-errors " + host + " rate=1e-5 direction=in opcode=write");
    load();
    const auto named = ElementsAre("bit-errors at " + host + ":1");
    EXPECT_THAT(diagnose(2s), named);
    net.traffic.stop({});
    faults.clear({1});
    EXPECT_THAT(diagnose(), named);
    load();
    EXPECT_THAT(diagnose(500ms), ElementsAre("error-history at " + host + ":1"));
    net.port(host + ":1").counters = net.port(peer_of(host + ":1")).counters = {};
    EXPECT_THAT(diagnose(), IsEmpty());
}

TEST_P(Diagnosis, NamesBitErrorsBetweenSwitches) {
    const unsigned leaf = roll(4);
    const std::string far = weft::format("node{}", ((4 * leaf) % hosts) + 1);
    const std::string uplink = weft::format(
        "switch{}:{}", leaf, net.fabric.switch_at(leaf - 1).linear_table().port_for(net.lid(far)));
    inject("bit-errors " + uplink + " rate=1e-6 direction=out");
    net.send({{weft::format("node{}", 4 * leaf), far}});
    EXPECT_THAT(diagnose(2s), ElementsAre("bit-errors at " + peer_of(uplink)));
}

TEST_P(Diagnosis, NamesTheRootOfAnIncast) {
    const std::string victim = any_host();
    for (unsigned number = 1; number <= hosts; ++number) {
        if (const std::string host = weft::format("node{}", number); host != victim) {
            net.send({{host, victim}});
        }
    }
    EXPECT_THAT(diagnose(300ms), ElementsAre("congestion at " + peer_of(victim + ":1")));
}

TEST_P(Diagnosis, NamesThePortBeforeASlowReceiver) {
    const unsigned victim = roll(hosts);
    inject(weft::format("slow node{} rate=10M", victim));
    net.send(
        {{weft::format("node{}", ((victim + 7) % hosts) + 1), weft::format("node{}", victim)}});
    EXPECT_THAT(diagnose(300ms),
                ElementsAre("congestion at " + peer_of(weft::format("node{}:1", victim))));
}

TEST_P(Diagnosis, NamesTheSwitchWhereRoutesEnd) {
    const std::string leaf = weft::format("switch{}", roll(4));
    net.route(leaf, any_host(), switching::LinearTable::no_route);
    EXPECT_THAT(diagnose(), ElementsAre("unreachable at " + leaf));
}

TEST_P(Diagnosis, NamesADeadLeafOnceAndNotEachOfItsLinks) {
    const std::string leaf = weft::format("switch{}", 1 + roll(3));
    inject("dead-switch " + leaf);
    EXPECT_THAT(diagnose(), ElementsAre("switch-down at " + leaf, "unreachable at " + leaf));
}

TEST_P(Diagnosis, NamesARivalManagerAndOneThatHasFallenSilent) {
    const std::string rival = weft::format("node{}", 1 + roll(hosts - 1));
    add_manager(rival, SubnetManager::standby, 5);
    EXPECT_THAT(diagnose(), ElementsAre("doubled-manager at " + rival + ":1"));
    managers.back() = {managers.back().port, SubnetManager::master, 1};
    EXPECT_THAT(diagnose(), ElementsAre("doubled-manager at " + rival + ":1"));
    managers = {{managers.back().port, SubnetManager::silent}};
    EXPECT_THAT(diagnose(), ElementsAre("missing-manager at " + rival + ":1"));
}

TEST_P(Diagnosis, NamesAHostWhosePartitionsDoNotMatch) {
    const std::string port = any_host() + ":1";
    net.set_pkeys(port, {0x8042});
    EXPECT_THAT(diagnose(), ElementsAre("partition-mismatch at " + port));
    net.set_pkeys(port, {0xffff, 0x8042});
    EXPECT_THAT(diagnose(), IsEmpty());
    net.port(peer_of(port)).settings.checks_inbound = true;
    EXPECT_THAT(diagnose(), ElementsAre("partition-mismatch at " + port));
}

TEST_P(Diagnosis, NamesABlackHoleEvenWhenItsSendersHaveGivenUp) {
    const std::string host = any_host();
    load();
    inject("black-hole " + host + " direction=in");
    const auto named = testing::Contains("black-hole at " + host + ":1");
    EXPECT_THAT(diagnose(2s), named);
    net.traffic.stop({});
    EXPECT_THAT(diagnose(), named);
    faults.clear({1});
    load();
    EXPECT_THAT(diagnose(), IsEmpty());
}

TEST_P(Diagnosis, DoesNotTakeDelayedPacketsOrClearedCountersForABlackHole) {
    const std::string host = any_host();
    load();
    net.run(100ms);
    net.traffic.stop({});
    net.run(100ms);
    net.port(host + ":1").counters = {};
    EXPECT_THAT(diagnose(), IsEmpty());
    inject("delay " + host + " time=150ms");
    load();
    EXPECT_THAT(diagnose(), testing::Each(testing::Not(testing::StartsWith("black-hole"))));
}

TEST_P(Diagnosis, NamesAPortThatDiscardsWhatIsTooLong) {
    const std::string port = peer_of(any_host() + ":1");
    net.port(port).settings.neighbor_mtu = Mtu::b1024;
    load();
    EXPECT_THAT(diagnose(), ElementsAre("discards at " + port));
}

TEST_P(Diagnosis, NamesAVlWithNoWeightAndNotTheNodeBeyondIt) {
    const std::string port = peer_of(any_host() + ":1");
    net.port(port).arbiter.program(link::Arbiter::low, {{{1, 64}}});
    load();
    EXPECT_THAT(diagnose(), ElementsAre("starved-lane at " + port));
}

TEST_P(Diagnosis, SaysWhichLinksItCouldNotJudge) {
    telemetry::DiagnosisInput input{.before = telemetry::read_ports(net.fabric)};
    load();
    net.run(100ms);
    input.after = telemetry::read_ports(net.fabric);
    EXPECT_THAT(find_unchecked(input), ElementsAre(testing::HasSubstr("16 of the 32 links")));
}

} // namespace
} // namespace weft::test
