// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Routers, and the plan of the subnets that they join.
#include "base/format.hpp"
#include "management/software.hpp"
#include "subnet.hpp"
#include "switch/path_cache.hpp"
#include "topology/additions.hpp"
#include "topology/parse.hpp"
#include "topology/subnets.hpp"
#include "wire/path_record.hpp"

namespace weft::test {
namespace {

constexpr uint64_t first_prefix = 0xfec0'0000'0000'0001;

/// That many switches in a row, with a router between each two. The ends have node1 and node2.
fabric::Topology make_chain(unsigned subnets) {
    fabric::Topology topology;
    for (unsigned number = 1; number <= subnets; ++number) {
        topology.add_switch(weft::format("switch{}", number), 4, {});
    }
    for (uint32_t left = 0; left + 1 < subnets; ++left) {
        const uint32_t router = topology.add_router(weft::format("router{}", left + 1), 2, {});
        topology.add_cable({router, 1}, {left, 3}, {});
        topology.add_cable({router, 2}, {left + 1, 2}, {});
    }
    topology.add_cable({topology.add_host("node1", 1, 1, {}), 1}, {0, 1}, {});
    topology.add_cable({topology.add_host("node2", 1, 1, {}), 1}, {subnets - 1, 1}, {});
    return topology;
}

/// Answers path queries from a switch, as a subnet administrator would.
struct FakeSa final : management::Software {
    FakeSa(Network& network, uint32_t at) : net(network), node(network.fabric.node(at)) {
        node.end_port(0).software = this;
    }
    [[nodiscard]] bool wants(const wire::Mad& mad) const override {
        return mad.get(wire::Mad::mad_class) == wire::MadClass::administration;
    }
    [[nodiscard]] uint32_t capabilities() const override { return 0; }
    void receive(const wire::Mad& question, const management::Peer& from) override {
        using wire::PathRecord;
        ++questions;
        wire::Mad answer = question;
        auto record = answer.attribute<PathRecord>(wire::Mad::record_offset);
        const std::string guid = fabric::to_string(Guid{record.get(PathRecord::dgid).id});
        const bool is_ours = record.get(PathRecord::dgid).prefix == node.end_port(0).gid_prefix;
        // In the middle subnet, the way on is by the other router.
        const Lid other = from.lid == net.lid("router1") ? net.lid("router2") : net.lid("router1");
        record.set(PathRecord::dlid, is_ours ? net.lid(guid) : other);
        answer.set_attribute(record, wire::Mad::record_offset);
        answer.set(wire::Mad::method, wire::Method::response);
        if (!is_silent) {
            management::send(node, 0, answer, from);
        }
    }

    Network& net;
    management::Node& node;
    unsigned questions = 0;
    bool is_silent = false;
};

struct Routed : testing::Test {
    Routed() {
        net.sweep();
        for (uint32_t at = 0; at < 3; ++at) {
            fake_sas.emplace_back(net, at);
            net.fabric.node(at).end_port(0).gid_prefix = first_prefix + at;
        }
        for (const fabric::Topology::Cable& cable : net.fabric.topology().cables()) {
            management::EndPort& end = net.fabric.node(cable.a.node).end_port(cable.a.port);
            end.lid = static_cast<Lid>(cable.a.node + 1);
            end.sm_lid = static_cast<Lid>(cable.b.node + 1);
            end.gid_prefix = first_prefix + cable.b.node;
        }
        a.connect(from, {.path = {.port = 1}, .qkey = 7, .mtu = raw(Mtu::b1024)});
        b.connect(to, {.path = {.port = 1}, .qkey = 7, .mtu = raw(Mtu::b1024)});
    }

    /// Returns whether it has arrived, with its bytes.
    bool send(uint8_t hop_limit, uint64_t prefix = first_prefix + 2) {
        weft_address address{
            .dlid = raw(net.lid("router1")), .flags = WEFT_ADDRESS_GRH, .hop_limit = hop_limit};
        hca::store_gid(address.dgid, {prefix, b.adapter.end_port(1).gid(0).id});
        std::ranges::copy(random_bytes(100, hop_limit), source.bytes.begin());
        Driver::post_receive(to.receives, {sink.sge(0, 140)});
        Send request{{.opcode = WEFT_OP_SEND, .qkey = 7, .remote_qpn = to.number},
                     {source.sge(0, 100)}};
        a.post(from, request.with(address));
        net.run(1500ms);
        return Driver::poll(received).size() == 1 &&
               std::ranges::equal(source.bytes, sink.bytes.subspan(40));
    }

    std::list<FakeSa> fake_sas;
    Network net{make_chain(3)};
    Driver& a = net.add_driver("node1", 1 << 20);
    Driver& b = net.add_driver("node2", 1 << 20);
    Cq sent = a.make_cq(5);
    Cq received = b.make_cq(5);
    Qp from = a.make_qp(WEFT_QP_UD, sent);
    Qp to = b.make_qp(WEFT_QP_UD, received);
    Region source = a.make_region(100);
    Region sink = b.make_region(140);
};

TEST_F(Routed, EachRouterSpendsAHopAndAsksForItsPathOnce) {
    EXPECT_TRUE(send(64));
    EXPECT_EQ(wire::Grh::read(sink.bytes).get(wire::Grh::hop_limit), 62);
    EXPECT_TRUE(send(3));
    EXPECT_EQ(fake_sas.back().questions, 1);
    EXPECT_FALSE(send(2));
    EXPECT_EQ(net.port("router2:1").counters.relay_errors, 1);
}

TEST_F(Routed, APartitionNeedsTheRouterOnBothSides) {
    management::Node& router = net.node("router1");
    router.end_port(2).pkeys[1] = std::exchange(router.end_port(2).pkeys[0], PKey{});
    EXPECT_TRUE(send(64));
    router.end_port(2).pkeys[1] = PKey{0x8005};
    EXPECT_FALSE(send(64));
    EXPECT_EQ(net.port("router1:2").counters.transmit_constraint_errors, 1);
    router.end_port(1).pkeys[0] = PKey{0x8005};
    EXPECT_FALSE(send(64));
    EXPECT_EQ(net.port("router1:1").counters.receive_constraint_errors, 1);
}

TEST_F(Routed, WithNoPathAPacketIsDroppedAndAKnownPathOutlastsItsManager) {
    EXPECT_FALSE(send(64, first_prefix + 9));
    EXPECT_EQ(net.port("router1:1").counters.unrouted, 1);
    fake_sas.back().is_silent = true;
    EXPECT_FALSE(send(64));
    EXPECT_EQ(net.port("router2:1").counters.unrouted, 1);
    fake_sas.back().is_silent = false;
    net.run(3s);
    EXPECT_TRUE(send(64));
    fake_sas.back().is_silent = true;
    net.run(3s);
    EXPECT_TRUE(send(64));
    EXPECT_TRUE(send(64));
}

TEST(Subnets, EachLeavesByTheRouterThatIsNearerTheTarget) {
    const fabric::Topology topology = make_chain(4);
    const auto subnets = fabric::Subnets::of(topology, find_islands(topology));
    ASSERT_EQ(subnets.all.size(), 4);
    std::vector<std::string> exits;
    for (const auto& [prefix, exit] : subnets.all[1].exits) {
        exits.push_back(weft::format("{} {}", prefix - first_prefix, topology.name_of(exit)));
    }
    EXPECT_THAT(exits, testing::ElementsAre("0 router1:2", "2 router2:1", "3 router2:1"));
    const fabric::Topology longest = make_chain(fabric::Subnets::most + 1);
    EXPECT_THROW(fabric::Subnets::of(longest, find_islands(longest)), std::invalid_argument);
}

} // namespace
} // namespace weft::test
