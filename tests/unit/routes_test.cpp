// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What "weft routes" says about tables whose paths can be counted by hand.
#include "base/format.hpp"
#include "routes/analysis.hpp"
#include "routes/files.hpp"
#include "subnet.hpp"
#include "telemetry/readers.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <sstream>

namespace weft::test {
namespace {

using fabric::Routes;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

Routes routes_of(Network& net) { return {telemetry::read_routes(net.fabric)}; }

Routes reread(const std::string& text, const Routes& present = {}) {
    std::istringstream in{text};
    return fabric::read_routes("saved", in, [&] { return present; });
}

/// Two leaves with two hosts each, and everything through the first spine.
class TwoLeaves : public testing::Test, public Network {
  public:
    TwoLeaves() : Network("spine-leaf:4") {}
    const Routes before = routes_of(*this);
};

TEST_F(TwoLeaves, PathsAreCountedOnEachLink) {
    const fabric::Assessment all = assess(before);
    EXPECT_EQ(std::tuple(all.paths, all.most_hops), std::tuple(12, 4));
    EXPECT_EQ(std::tuple(all.balance.links, all.balance.least, all.balance.most, all.balance.mean),
              std::tuple(8, 0, 4, 2));
    EXPECT_THAT(all.credit_loop, IsEmpty());
}

TEST_F(TwoLeaves, OneEntryChangesThePathsOfALeafsHosts) {
    route("switch1", "node3", 4);
    const fabric::Difference difference = compare(before, routes_of(*this));
    EXPECT_EQ(std::tuple(difference.changed.count, difference.lost.count, difference.gained.count),
              std::tuple(2, 0, 0));
    EXPECT_THAT(difference.changed.examples.at(0).after,
                ElementsAre("node1:1", "switch1:4", "switch4:2", "switch2:1"));
}

TEST_F(TwoLeaves, APulledCableLosesPathsBothWays) {
    fabric.set_plugged(end("node4:1"), false);
    EXPECT_EQ(compare(before, routes_of(*this)).lost.count, 6);
    fabric.set_plugged(end("switch1:3"), false);
    EXPECT_EQ(compare(before, routes_of(*this)).lost.count, 10);
    EXPECT_EQ(compare(routes_of(*this), before).gained.count, 10);
}

TEST_F(TwoLeaves, BothFormatsComeBackTheSame) {
    std::ostringstream own;
    std::ostringstream dump;
    write_routes(own, before);
    write_forwarding_dump(dump, before);
    route("switch1", "node3", 4);
    const Routes later = routes_of(*this);
    for (const std::string& text : {own.str(), dump.str()}) {
        EXPECT_EQ(compare(before, reread(text, later)).changed.count, 0);
        EXPECT_EQ(compare(reread(text, later), later).changed.count, 2);
    }
    const std::string cut = own.str().substr(0, own.str().rfind("\n{"));
    EXPECT_THAT([&] { reread(cut); }, ThrowsMessage<std::invalid_argument>(
                                          HasSubstr("saved:8: it ends after 7 of its 8 nodes")));
    for (const std::string count : {"8e36", "65544", "-8"}) {
        EXPECT_THAT(
            [&] { reread(R"({"format":"weft-routes","version":1,"nodes":)" + count + "}"); },
            ThrowsMessage<std::invalid_argument>(HasSubstr("is not a whole number")));
    }
    EXPECT_THAT([&] { reread("hello\n", later); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("neither")));
}

TEST_F(TwoLeaves, ADumpsStaleEntriesDoNotReplaceThoseOfPresentPorts) {
    std::ostringstream dump;
    write_forwarding_dump(dump, before);
    const std::string stale =
        weft::format("\n{0:#06x} 009 # portguid 0xdead\n{0:#06x} 009\nUnicast", raw(lid("node1")));
    const std::string text = boost::replace_all_copy(dump.str(), "\nUnicast", stale);
    const fabric::Difference difference = compare(before, reread(text, before));
    EXPECT_EQ(difference.changed.count + difference.lost.count, 0);
}

TEST_F(TwoLeaves, HostsThatShareNoPartitionHaveNoPath) {
    set_pkeys("node1:1", {0x7fff});
    EXPECT_EQ(compare(before, routes_of(*this)).lost.count, 0);
    set_pkeys("node2:1", {0x7fff}); // two limited members
    EXPECT_EQ(compare(before, routes_of(*this)).lost.count, 2);
    set_pkeys("node3:1", {0x8010});
    std::ostringstream saved;
    write_routes(saved, routes_of(*this));
    EXPECT_EQ(compare(before, reread(saved.str())).lost.count, 8);
    EXPECT_EQ(assess(routes_of(*this)).paths, 4);
}

TEST_F(TwoLeaves, AVlWithNoWeightCarriesNoPath) {
    port("switch1:1").arbiter.program(link::Arbiter::low, {{{1, 64}}});
    Routes after = routes_of(*this);
    EXPECT_TRUE(after.discarded_sls() != 0 && after.lacks_sls());
    for (const fabric::PortId end : after.host_ports()) {
        after.nodes[end.node].ports[1].sls.assign(9, 0);
    }
    EXPECT_EQ(compare(before, after).lost.count, 3);
}

TEST(Routes, VersionOneOpens) {
    const Routes routes = reread(R"({"format":"weft-routes","nodes":3,"version":1}
{"guid":"0x1","name":"s","ports":[{"guid":"0x1","lid":1,"lmc":0},{"lanes":["0"],"peer":[1,1]},{"lanes":["0"],"peer":[2,1]}],"table":"ff000102"}
{"guid":"0x2","name":"a","ports":[{},{"guid":"0x2","lanes":["0"],"levels":"00000001","lid":2,"lmc":0,"peer":[0,1]}]}
{"guid":"0x3","name":"b","ports":[{},{"guid":"0x3","lanes":["0"],"lid":3,"lmc":0,"peer":[0,2]}]})");
    EXPECT_EQ(assess(routes).paths, 2);
}

TEST(Routes, ACreditLoopIsNamedUnlessVlsBreakIt) {
    Network ring{"torus:4"};
    route_clockwise(ring);
    Routes routes = routes_of(ring);
    EXPECT_THAT(assess(routes).credit_loop,
                testing::UnorderedElementsAre("switch1:2 VL0", "switch2:3 VL0", "switch3:3 VL0",
                                              "switch4:3 VL0"));
    // A VL for each source: no source's paths go all the way round.
    for (uint8_t sl = 0; const fabric::PortId end : routes.host_ports()) {
        routes.nodes[end.node].ports[1].sls.assign(9, sl++);
    }
    EXPECT_THAT(assess(routes).credit_loop, IsEmpty());
}

} // namespace
} // namespace weft::test
