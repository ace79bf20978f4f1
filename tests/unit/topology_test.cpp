// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Generators, and files in the shapes that real ones have.
#include "topology/formats/read.hpp"
#include "topology/formats/write.hpp"
#include "topology/generators.hpp"
#include "topology/islands.hpp"
#include "topology/parse.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <gmock/gmock.h>
#include <random>
#include <sstream>

namespace weft::fabric {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

const std::string records = R"(#
# Topology file: generated on Mon Jan  5 10:00:00 2026
#

vendid=0x2c9
devid=0xcb20
sysimgguid=0xa0
switchguid=0xa0(a0)
Switch	12 "S-00000000000000a0"		# "MF0;leaf-1:MSB7700/U1" enhanced port 0 lid 9 lmc 0
[1]	"H-00000000000000b0"[2](b2) 		# "alpha mlx5_0" lid 4 4xEDR
[2]	"H-00000000000000c0"[1](c0) 		# "alpha mlx5_1" lid 5 2xHDR
[3]	"H-00000000000000d0"[1](d1) 		# "MT4123 ConnectX6   Mellanox Technologies" lid 6 1xSDR
[7]	"S-00000000000000a0"[8]		# "MF0;leaf-1:MSB7700/U1" lid 9 4xFDR10
[8]	"S-00000000000000a0"[7]		# "MF0;leaf-1:MSB7700/U1" lid 9 4xFDR10

caguid=0xb0
Ca	2 "H-00000000000000b0"		# "alpha mlx5_0"
[2](b2) 	"S-00000000000000a0"[1]		# lid 4 lmc 0 "MF0;leaf-1:MSB7700/U1" lid 9 4xEDR

caguid=0xc0
Ca	1 "H-00000000000000c0"		# "alpha mlx5_1"
[1](c0) 	"S-00000000000000a0"[2]		# lid 5 lmc 0 "MF0;leaf-1:MSB7700/U1" lid 9 2xHDR

caguid=0xd0
Ca	1 "H-00000000000000d0"		# "MT4123 ConnectX6   Mellanox Technologies"
[1](d1) 	"S-00000000000000a0"[3]		# lid 6 lmc 0 "MF0;leaf-1:MSB7700/U1" lid 9 1xSDR
)";

const std::string port_lines =
    R"(DR path slid 0; dlid 0; 0,1 -> new Switch {00000000000000a0} portnum 0 lid 0-0 ""
CA     4  1 0x00000000000000b1 4x QDR - SW     9  1 0x00000000000000a0 ( 'it's HCA-1' - 'leaf' )
CA     5  2 0x00000000000000b2 4x QDR - SW     9  2 0x00000000000000a0 ( 'it's HCA-1' - 'leaf' )
SW     9  1 0x00000000000000a0 4x QDR - CA     4  1 0x00000000000000b1 ( 'leaf' - 'it's HCA-1' )
SW     9 36 0x00000000000000a0 4x ???                                    'leaf'
SW     9 80 0x00000000000000f0 4x SDR                                    'lonely'
)";

const std::string net_file = R"(switchguids=0x500
Switch 8 "Top"
[1] "One"[1]
[2] "Two" w=1
[3] "rack@up"

extspeed=2
Hca 2 "One"
[1] "Top"[1]
Hca 1 "Two"
include "rack"
)";

ParsedTopology read_text(const std::string& text) {
    return read_topology("file", text, [](const std::string& name) {
        return name == "rack" ? "module=\"rack\"\nSwitch 4 \"Top\"\n@[4] \"up\"\n"
                              : "include \"again\"";
    });
}

std::string written(const Topology& topology,
                    void (*write)(std::ostream&, const Topology&) = write_records) {
    std::ostringstream out;
    write(out, topology);
    return out.str();
}

std::string link_at(const Topology& topology, const std::string& port) {
    const PortId end = topology.find_port(port);
    return topology.name_of(topology.cable_at(end)->other(end)) + ' ' +
           to_string(topology.rate_of(*topology.cable_at(end)));
}

auto is_refused_with(const std::string& words) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(words));
}

TEST(Generators, HaveTheirShapes) {
    for (const auto& [specification, switches, hcas, cables] :
         {std::tuple{"star:5,hcas=2,ports=2", 1, 10, 20},
          {"back-to-back", 0, 2, 1},
          {"spine-leaf:32", 6, 32, 40},
          {"spine-leaf:6,leaves=3,spines=2,links=2", 5, 6, 18},
          {"fat-tree:648", 54, 648, 1296},
          {"fat-tree:16,levels=3", 20, 16, 48},
          {"fat-tree:1024", 320, 1024, 3072},
          {"rail:8,unit=4", 10, 32, 48},
          {"dragonfly:72", 36, 72, 72 + (9 * 6) + 36},
          {"torus:3x4,hosts=2", 12, 24, 48},
          {"torus:2x2x2", 8, 8, 20}}) {
        const Topology topology = generate(specification);
        const auto count = std::ranges::count_if(topology.nodes(), &Topology::Node::is_switch);
        EXPECT_EQ(std::tuple(count, topology.nodes().size() - count, topology.cables().size()),
                  std::tuple(switches, hcas, cables))
            << specification;
        EXPECT_EQ(find_islands(topology).size(), 1) << specification;
        EXPECT_EQ(written(read_text(written(topology)).topology), written(topology))
            << specification;
    }
}

TEST(Generators, ARailJoinsLikeHcas) {
    const Topology topology = generate("rail:4,hcas=2,speed=XDR,width=8x");
    EXPECT_EQ(link_at(topology, "node3/1:1"), "switch1:3 8xXDR");
    EXPECT_EQ(link_at(topology, "node3/2:1"), "switch2:3 8xXDR");
    EXPECT_THAT([&] { (void)topology.find_port("node3:1"); }, is_refused_with("node3 has 2 HCAs"));
}

TEST(Generators, NameTheMistake) {
    for (const auto& [specification, words] :
         {std::pair{"star", "number of hosts is from 1 to 254"},
          {"star:2,speed=ZDR", "not \"ZDR\""},
          {"star:2,width=3x", "1x, 2x"},
          {"star:2,hca=2", "no option \"hca\""},
          {"star:2,hcas=2,hcas=3", "twice"},
          {"star:2,rate=fast", "such as 500M"},
          {"fat-tree:100,radix=8", "room for 32"},
          {"fat-tree:49000", "more than 49151"},
          {"spine-leaf:600,leaves=2", "more than 254 ports"},
          {"torus:9999x9999x9999", "more than 49151"},
          {"dragonfly:2,groups=40000", "more than"}}) {
        EXPECT_THAT([=] { generate(specification); }, is_refused_with(words)) << specification;
    }
}

TEST(Records, KeepWhatTheySay) {
    const auto [topology, warnings] = read_text(records);
    EXPECT_THAT(warnings, IsEmpty());
    EXPECT_THAT(topology.hosts(), ElementsAre("alpha", "host-00000000000000d0"));
    EXPECT_EQ(link_at(topology, "leaf-1:1"), "alpha/1:2 4xEDR");
    EXPECT_EQ(link_at(topology, "0xc0:1"), "leaf-1:2 2xHDR");
    EXPECT_EQ(link_at(topology, "MT4123 ConnectX6   Mellanox Technologies:1"), "leaf-1:3 1xSDR");
    EXPECT_EQ(link_at(topology, "MF0;leaf-1:MSB7700/U1:7"), "leaf-1:8 4xFDR10");
    const management::Address address = topology.nodes()[1].address(2);
    EXPECT_EQ(std::tuple(raw(address.guid), raw(address.lid)), std::tuple(0xb2, 4));
    EXPECT_THAT(written(topology),
                HasSubstr(records.substr(records.find("vendid"),
                                         records.find("\ncaguid") - records.find("vendid"))));
}

TEST(Records, UntidinessChangesNothing) {
    for (const auto& [clean, untidy] :
         {std::pair{"\n[2]", "\nibwarn: [1234] _do_madrpc: recv failed: Connection timed out\n[2]"},
          {"\nvendid", "\n$ ibnetdiscover -g\n[1] 4242\n[10:00:01] started\nChassis 1 (guid "
                       "0xa0)\n\n# Spine Nodes\nvendid"},
          {"\ncaguid=0xb0", "\nNon-Chassis Nodes\ncaguid = 0xB0\t# Chassis 1"},
          {"\"[7]", "\"[7][ext 3]"},
          {"\n[7]", "\n[7][ext 3]"},
          {"\n[3]", "\n[1]   Done   opensm\n[3]"},
          {"\t", "   "},
          {"\t", ""},
          {"\n", " \n\n  "},
          {"EDR\n", "EDR s=4 w=2 v=4\n"}}) {
        EXPECT_EQ(written(read_text(boost::replace_all_copy(records, clean, untidy)).topology),
                  written(read_text(records).topology))
            << untidy;
    }
    EXPECT_EQ(written(read_text(records + records).topology), written(read_text(records).topology));
}

TEST(Records, AContradictionIsRefusedWithItsLine) {
    for (const auto& [right, wrong, line, cause] :
         {std::tuple{"a0\"[1]\t", "a0\"[4]\t", 18,
                     "but to port 1 of \"S-00000000000000a0\" at file:10"},
          {"[3]\t\"H", "[13]\t\"H", 12, "no port 13"},
          {"lid 4 lmc", "lid 40 lmc", 18, "LID 40 here, but 4"},
          {"lid 5", "lid 4", 11, "but so has alpha/1 at file:10"},
          {"[2](b2) \t\"S", "[2](b3) \t\"S", 18, "has the GUID"},
          {"(d1)", "(c0)", 25, "is also alpha/2's"},
          {"caguid=0xc0", "caguid=0xc8", 21, "comes after the GUID"},
          {"Ca\t1 \"H-00000000000000c0", "Switch\t1 \"H-00000000000000c0", 21, "another kind"},
          {"lid 6 1xSDR", "lid 6 1xSD", 12, "a speed is"},
          {"\"H-00000000000000d0\"[1]", "\"H-0000", 12, "expected"},
          {"\"H-00000000000000d0\"[1](d1)", "\"nobody\"[1]", 26, "is cabled to"},
          {"lid 4 lmc 0", "lid 4 lmc 1", 11, "has the LID 5, but so has alpha/1"},
          {"lid 5 lmc 0", "lid 5 lmc 1", 22, "a multiple of 2"},
          {"Ca\t1 \"H-00000000000000c0", "ibwarn: x Ca\t1 \"H-00000000000000c0", 21,
           "other text comes before"},
          {"Switch\t12", "Switch\t300", 9, "from 1 to 254"}}) {
        EXPECT_THAT(
            [&] { read_text(boost::replace_all_copy(records, right, wrong)); },
            ThrowsMessage<std::invalid_argument>(AllOf(
                testing::StartsWith("file:" + std::to_string(line) + ": "), HasSubstr(cause))))
            << wrong;
    }
    EXPECT_THAT([] { read_text("hello\n"); }, is_refused_with("file: there is no switch or HCA"));
}

TEST(Records, ALinkThatWasReadAtTwoRatesGetsTheLesser) {
    for (const auto& [seen, lesser] : {std::pair{"4xQDR", "4xQDR"},
                                       {"1xEDR", "1xEDR"},
                                       {"12xEDR", "4xEDR"},
                                       {"2xHDR", "2xEDR"}}) {
        const auto [topology, warnings] = read_text(
            boost::replace_all_copy(records, "lid 9 4xEDR", std::string{"lid 9 "} + seen));
        EXPECT_EQ(link_at(topology, "leaf-1:1"), std::string{"alpha/1:2 "} + lesser);
        EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("file:18: "), HasSubstr("at file:10"))));
    }
}

TEST(Records, AnAggregationNodeIsKeptAndIsNoHost) {
    const std::string text =
        boost::replace_all_copy(records, "MT4123 ConnectX6   Mellanox Technologies",
                                "Mellanox Technologies Aggregation Node");
    const Topology topology = read_text(text).topology;
    EXPECT_THAT(topology.hosts(), ElementsAre("alpha"));
    EXPECT_THAT(written(topology), HasSubstr("Ca\t1 \"H-00000000000000d0\""));
    EXPECT_THAT([&] { (void)topology.find_host("0xd0"); }, is_refused_with("aggregation node"));
}

TEST(Records, APortIsDescribedOneWay) {
    const std::string top = "Switch 4 \"s\"\n[1] \"h\"[1] # \"h\" lid 4 4xEDR\nHca 2 \"h\"\n";
    for (const auto& [rest, cause] :
         {std::pair{"[1] \"s\"[1] # lid 8\n", "LID 8 here, but 4"},
          {"[1] \"s\"[1] # lid 4 lmc 0\n[1] \"s\"[1] # lid 4 lmc 2\n", "LMC 2 here, but 0"},
          {"[1](21) \"s\"[1]\n[2](21) \"s\"[2]\n", "two ports have the GUID"}}) {
        EXPECT_THAT([&] { read_text(top + rest); }, is_refused_with(cause));
    }
    EXPECT_THAT(
        [] { read_text("Hca 1 \"h\"\n[1] \"s\"[1] # \"s\" lid 2\nSwitch 4 \"s\" # \"s\" lid 3"); },
        is_refused_with("LID 3 here, but 2"));
}

TEST(Records, TheKnownHalfOfARateIsKept) {
    const auto with = [](const std::string& rate) {
        return link_at(read_text(boost::replace_all_copy(records, "1xSDR", rate)).topology,
                       "leaf-1:3");
    };
    EXPECT_THAT(with("1x?\?\?"), HasSubstr(" 1x"));
    EXPECT_THAT(with("?\?QDR"), HasSubstr(" 4xQDR"));
}

TEST(Records, AnExcerptKeepsTheNodesThatItOnlyMentions) {
    const auto [topology, warnings] = read_text(records.substr(0, records.find("caguid=0xd0")));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("file:12: \"H-00000000000000d0\" has no record")));
    EXPECT_EQ(topology.cables().size(), 4);
}

TEST(Records, HostsThatAreCalledAlikeStayApart) {
    EXPECT_EQ(
        read_text(boost::replace_all_copy(records, "mlx5_1", "mlx5_0")).topology.hosts().size(), 3);
    EXPECT_EQ(
        read_text(boost::replace_all_copy(records, "alpha", "localhost")).topology.hosts().size(),
        3);
    EXPECT_THAT(read_text(boost::replace_all_copy(records, "alpha", "../$(x)")).topology.hosts(),
                testing::Each(testing::StartsWith("host-")));
}

TEST(Records, ACablesMediumAndLengthComeBack) {
    const Topology topology = read_text(written(generate("star:1,optical,length=30.5m"))).topology;
    EXPECT_EQ(std::tuple(topology.cables()[0].medium, topology.cables()[0].centimetres),
              std::tuple(link::Medium::optical, 3050));
}

TEST(PortLines, JoinAnHcasPortsAndKeepLoneSwitches) {
    const Topology topology = read_text(port_lines).topology;
    EXPECT_EQ(link_at(topology, "it's HCA-1:2"), "leaf:2 4xQDR");
    EXPECT_EQ(topology.nodes()[topology.find("leaf").front()].ports, 36);
    EXPECT_THAT(describe_islands(topology, find_islands(topology)).value(),
                AllOf(HasSubstr("2 islands"), HasSubstr("2. lonely")));
    EXPECT_EQ(written(read_text(written(topology, write_port_lines)).topology), written(topology));
}

TEST(PortLines, JoinPortsWhoseGuidsAreEightApart) {
    const Topology topology = read_text(boost::replace_all_copy(port_lines, "0b2", "0b9")).topology;
    EXPECT_EQ(link_at(topology, "it's HCA-1:2"), "leaf:2 4xQDR");
}

TEST(NetFiles, CommentsAreFreeAndNamesAreShort) {
    const auto text = boost::replace_all_copy(net_file, "\"Top\"[1]", "\"Top\"[1] # lid unknown");
    EXPECT_EQ(written(read_text(boost::replace_all_copy(text, "\"One\"[1]",
                                                        "\"One\"[1] # \"rack 3\" 2 metres"))
                          .topology),
              written(read_text(net_file).topology));
    EXPECT_THAT([] { read_text("module=\"" + std::string(65, 'm') + '"'); },
                is_refused_with("at most 64"));
    EXPECT_THAT([] { Options{std::vector<std::string>(33, "a=1")}; },
                is_refused_with("more than 32 options"));
}

TEST(NetFiles, AreReadAsIbsimReadsThem) {
    const Topology topology = read_text(net_file).topology;
    EXPECT_EQ(link_at(topology, "Top:1"), "One:1 4xSDR");
    EXPECT_EQ(link_at(topology, "Top:2"), "Two:1 1xSDR");
    EXPECT_EQ(link_at(topology, "rack#Top:4"), "Top:3 4xSDR");
    EXPECT_EQ(topology.find("0x500"), topology.find("Top"));
    EXPECT_EQ(topology.find("0x100003"), topology.find("Two"));
    EXPECT_THAT([] { read_text("Hca 1 \"a\"\n[1] \"b\"[1]"); },
                is_refused_with("file:2: there is no node \"b\""));
    EXPECT_THAT([] { read_text("include \"again\""); }, is_refused_with("include each other"));
}

TEST(Files, ADamagedOneIsReadOrRefusedAndNothingElse) {
    std::mt19937 random{2026};
    int accepted = 0;
    constexpr int rounds = 1500;
    for (int round = 0; round < rounds; ++round) {
        std::string text = std::array{records, port_lines, net_file}.at(round % 3);
        for (unsigned edits = 1 + (random() % 3); edits != 0; --edits) {
            text.replace(random() % text.size(), random() % 4,
                         text.substr(random() % text.size(), random() % 4));
        }
        std::optional<Topology> topology;
        try {
            topology = read_text(text).topology;
        } catch (const std::invalid_argument& error) {
            EXPECT_THAT(error.what(), testing::ContainsRegex("^(file|rack|again)(:[0-9]+)?: "))
                << text;
            continue;
        }
        ++accepted;
        EXPECT_EQ(read_text(written(*topology)).topology.cables().size(), topology->cables().size())
            << text;
    }
    EXPECT_THAT(accepted, AllOf(testing::Gt(rounds / 10), testing::Lt(rounds * 9 / 10)));
}

} // namespace
} // namespace weft::fabric
