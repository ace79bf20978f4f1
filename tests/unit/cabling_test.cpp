// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Wrong cables: against a plan, and against the pattern of the rest.
#include "base/format.hpp"
#include "diagnosis/saved_sweep.hpp"
#include "topology/alterations.hpp"
#include "topology/difference.hpp"
#include "topology/formats/read.hpp"
#include "topology/formats/write.hpp"
#include "topology/generators.hpp"
#include "topology/growth.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <gmock/gmock.h>
#include <random>
#include <sstream>

namespace weft::test {
namespace {

using fabric::Topology;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::vector<std::string> places_in(const std::vector<fabric::Finding>& findings) {
    std::vector<std::string> places(findings.size());
    std::ranges::transform(findings, places.begin(), [](const fabric::Finding& each) {
        return each.kind + " at " + each.place;
    });
    return places;
}

std::vector<fabric::Finding> judge(const Topology& topology) {
    return diagnose(telemetry::read_saved_sweeps(topology, {}));
}

/// Moves the far end of the cable at `end` to `to`.
void move_cable(Topology& topology, const std::string& end, const std::string& to) {
    topology.remove_cable(topology.find_port(end));
    topology.add_cable(topology.find_port(end), topology.find_port(to), {});
}

/// The two ports exchange their peers.
void cross_cables(Topology& topology, fabric::PortId one, fabric::PortId other) {
    const fabric::PortId first = topology.peer_of(one).value();
    const fabric::PortId second = topology.peer_of(other).value();
    topology.remove_cable(one);
    topology.remove_cable(other);
    topology.add_cable(one, second, {});
    topology.add_cable(other, first, {});
}

void cross_cables(Topology& topology, const std::string& one, const std::string& other) {
    cross_cables(topology, topology.find_port(one), topology.find_port(other));
}

/// As ibnetdiscover would show it, with some text replaced.
Topology retold(const Topology& topology,
                std::initializer_list<std::pair<const char*, const char*>> changes) {
    std::ostringstream out;
    write_records(out, topology);
    std::string text = out.str();
    for (const auto& [old, now] : changes) {
        boost::replace_all(text, old, now);
    }
    return fabric::read_topology("found", text, {}).topology;
}

TEST(Pattern, NoGeneratorBreaksIt) {
    for (const char* form :
         {"star:{}", "spine-leaf:{}", "spine-leaf:{},leaves=6,spines=3,links=2",
          "spine-leaf:{},hcas=2", "fat-tree:{}", "fat-tree:{},levels=3", "fat-tree:{},hcas=3",
          "fat-tree:{},levels=3,oversubscription=2", "rail:{}", "rail:{},unit=3,hcas=2,ports=2",
          "rail:{},unit=2,levels=3,links=16,spines=2",
          "rail:{},unit=1,levels=3,hcas=3,links=11,spines=1", "dragonfly:{}",
          "dragonfly:{},groups=5,switches=4", "dragonfly:{},groups=7,switches=2", "torus:{}",
          "torus:2x{},hosts=3"}) {
        for (const unsigned size : {1, 2, 3, 4, 5, 6, 7, 9, 10, 13, 17, 19, 26, 33, 37}) {
            const std::string generator = weft::vformat(form, std::make_format_args(size));
            EXPECT_THAT(places_in(judge(fabric::generate(generator))), IsEmpty()) << generator;
        }
    }
}

TEST(Pattern, NorDoMissingCablesOrANewLeaf) {
    for (unsigned seed = 0; seed < 10; ++seed) {
        Topology topology =
            fabric::generate(seed % 2 == 0 ? "fat-tree:96,levels=3" : "rail:32,unit=8,links=2");
        for (std::mt19937 dice{seed}; dice() % 16 != 0;) {
            topology.remove_cable(topology.cables()[dice() % topology.cables().size()].a);
        }
        EXPECT_THAT(places_in(judge(topology)), IsEmpty()) << seed;
    }
    Topology grown = fabric::generate("rail:4,unit=4,spines=2");
    add_leaf_like(grown, "new", 0);
    EXPECT_THAT(places_in(judge(grown)), IsEmpty());
}

TEST(Pattern, NamesAnyTwoUplinksThatAreCrossedBetweenSpines) {
    const Topology tree = fabric::generate("fat-tree:128,levels=3");
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 dice{seed};
        // Of 32 leaves in 8 pods, or of the 32 switches above them. Ports 5 to 8 lead up.
        const uint32_t tier = seed % 2 * 32;
        const auto node = static_cast<uint32_t>(dice() % 32);
        const fabric::PortId one{tier + node, static_cast<unsigned>(5 + (dice() % 4))};
        const fabric::PortId other{tier + ((node + 5) % 32),
                                   static_cast<unsigned>(5 + (dice() % 4))};
        Topology topology = tree;
        cross_cables(topology, one, other);
        EXPECT_THAT(places_in(judge(topology)),
                    UnorderedElementsAre("miscabled at " + tree.name_of(one),
                                         "miscabled at " + tree.name_of(other)));
    }
}

TEST(Pattern, NamesTheOddOneOfParallelCablesAndCablesInTheWrongTier) {
    const Topology tree = fabric::generate("spine-leaf:12,leaves=4,spines=2,links=2");
    Topology topology = tree;
    topology.remove_cable(topology.find_port("switch4:7"));
    Topology within = topology;
    Topology on_spine = topology;

    move_cable(topology, "switch2:5", "switch6:8");
    EXPECT_THAT(places_in(judge(topology)), ElementsAre("miscabled at switch2:5"));
    move_cable(within, "switch2:5", "switch3:8");
    EXPECT_THAT(places_in(judge(within)), ElementsAre("miscabled at switch2:5"));
    move_cable(on_spine, "node5:1", "switch6:8");
    EXPECT_THAT(places_in(judge(on_spine)), ElementsAre("miscabled at node5:1"));
}

TEST(Pattern, NamesACableBetweenLeavesInTheSmallestTree) {
    Topology topology = fabric::generate("spine-leaf:32");
    cross_cables(topology, "switch1:9", "switch6:3");
    EXPECT_THAT(places_in(judge(topology)), ElementsAre("miscabled at switch1:9"));
}

TEST(Twin, AnHcaOnOneLaneIsDegraded) {
    Topology topology = fabric::generate("star:2");
    topology.change_cable(topology.find_port("node2:1"),
                          {.rates = link::Rates::up_to(link::x1, link::hdr)});
    EXPECT_THAT(places_in(judge(retold(topology, {}))), ElementsAre("degraded at switch1:2"));
}

TEST(Pattern, NamesHcasOnTheWrongRailOrInTheWrongUnit) {
    Topology topology = fabric::generate("rail:16,unit=8");
    cross_cables(topology, "node3/1:1", "node3/2:1");
    cross_cables(topology, "node5/4:1", "node12/4:1");
    EXPECT_THAT(places_in(judge(topology)),
                ElementsAre("miscabled at node3/1:1", "miscabled at node3/2:1",
                            "miscabled at node5/4:1", "miscabled at node12/4:1"));
}

class Difference : public testing::Test {
  protected:
    [[nodiscard]] std::vector<std::string> differences() const {
        return places_in(differences_between(plan, found));
    }

    const Topology plan = fabric::generate("rail:6,unit=3,spines=2");
    Topology found = plan;
};

TEST_F(Difference, IsNoneForOtherGuidsOrNames) {
    found = retold(plan, {{"60001000", "2c903000"}, {"60002000", "2c902000"}});
    EXPECT_THAT(differences(), IsEmpty());
    found = retold(plan, {{"\"switch9\"", "\"Quantum Mellanox\""}, {"node1 HCA", "localhost HCA"}});
    EXPECT_THAT(differences(), IsEmpty());
    found = retold(found, {{"60001000", "2c903000"}, {"60002000", "2c902000"}});
    EXPECT_THAT(differences(), IsEmpty());
}

TEST_F(Difference, NamesHostsThatHaveEachOthersNamesOrAnother) {
    found = retold(plan, {{"node1 ", "x "}, {"node5 ", "node1 "}, {"\"x ", "\"node5 "}});
    EXPECT_THAT(differences(), ElementsAre("swapped at node1", "swapped at node5"));
    found = retold(plan, {{"60001000", "2c903000"}, {"node2 ", "spare "}});
    EXPECT_THAT(differences(), ElementsAre("replaced at node2"));
}

TEST_F(Difference, NamesWhatElseIsWrongWithHostsThatAreSwapped) {
    found = retold(plan, {{"node1 ", "x "}, {"node5 ", "node1 "}, {"\"x ", "\"node5 "}});
    cross_cables(found, "node1/1:1", "node1/2:1");
    EXPECT_THAT(differences(), ElementsAre("swapped at node1", "swapped at node5",
                                           "wrong-port at node1/1:1", "wrong-port at node1/2:1"));
}

TEST_F(Difference, LeavesTheHostsOfTwoSwappedLeavesAlone) {
    found = retold(
        plan, {{"\"switch1\"", "\"x\""}, {"\"switch6\"", "\"switch1\""}, {"\"x\"", "\"switch6\""}});
    EXPECT_THAT(differences(), ElementsAre("swapped at switch1", "swapped at switch6"));
}

TEST_F(Difference, FindsWhichHcaIsAbsentThoughDevicesHaveOtherNames) {
    fabric::Alterations alterations{found};
    alterations.remove("node2/1");
    alterations.apply();
    found = retold(found, {{"60001000", "2c903000"}, {"HCA-", "mlx5_"}});
    EXPECT_THAT(differences(), ElementsAre("missing at node2/1"));
}

TEST_F(Difference, RefusesAFabricWithNothingInCommon) {
    found = retold(plan, {{"6000", "2c90"}, {"\"node", "\"cn"}, {"\"switch", "\"sw"}});
    EXPECT_THROW((void)differences(), std::invalid_argument);
}

TEST_F(Difference, HasALineForEachCable) {
    cross_cables(found, "node3/1:1", "node3/2:1");
    move_cable(found, "node4/1:1", "switch5:8");
    found.remove_cable(found.find_port("switch2:4"));
    found.remove_cable(found.find_port("switch3:5"));
    found.add_cable(found.find_port("switch3:7"), found.find_port("switch4:7"), {});
    found.change_cable(found.find_port("node6/1:1"),
                       {.rates = link::Rates::up_to(link::x2, link::hdr)});
    EXPECT_THAT(differences(),
                ElementsAre("wrong-port at node3/1:1", "wrong-port at node3/2:1",
                            "wrong-port at node4/1:1", "missing at switch2:4",
                            "missing at switch3:5", "extra at switch3:7", "slow at node6/1:1"));
    EXPECT_THAT(places_in(differences_between(found, plan)),
                testing::Not(testing::Contains("slow at node6/1:1")));
}

TEST_F(Difference, HasOneLineForANodeThatOnlyOneHas) {
    fabric::Alterations alterations{found};
    for (const char* name : {"node2", "node5/4", "switch10"}) {
        alterations.remove(name);
    }
    alterations.apply();
    EXPECT_THAT(differences(),
                ElementsAre("missing at switch10", "missing at node2", "missing at node5/4"));
    EXPECT_THAT(places_in(differences_between(found, plan)),
                ElementsAre("extra at switch10", "extra at node2", "extra at node5/4"));
}

} // namespace
} // namespace weft::test
