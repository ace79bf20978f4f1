// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Ethernet switches, and what an HCA's Ethernet port makes of the frames that others send it.
#include "base/format.hpp"
#include "network/plain_nic.hpp"
#include "subnet.hpp"
#include "topology/additions.hpp"
#include "wire/frame.hpp"

namespace weft::test {
namespace {

using link::Counters;
using Bytes = std::vector<std::byte>;

TEST(Ethernet, FlowsSpreadOverTheSpinesAndGoRoundADeadOne) {
    Network net{"spine-leaf:16,leaves=2,spines=2,links=1,link=ethernet"};
    std::vector<std::pair<std::string, std::string>> pairs;
    for (unsigned host = 1; host <= 8; ++host) {
        pairs.emplace_back(weft::format("node{}", host), weft::format("node{}", host + 8));
    }
    net.send(pairs, {.bytes = 1 << 20});
    net.run(1s);
    for (const char* uplink : {"switch1:9", "switch1:10"}) {
        EXPECT_GE(net.port(uplink).counters.transmit_words * 4, 1 << 20);
    }
    net.node("switch3").set_power(false);
    net.send(pairs, {.bytes = 1 << 20});
    net.run(100ms);
    EXPECT_THAT(net.traffic.results({}), flows_are(hosts::Flow::State::done));
}

/// A weft HCA, and an ordinary NIC that sends it whatever the test likes.
struct Stranger : testing::Test {
    Stranger() {
        nic.plug_into([this](std::span<const std::byte> frame) {
            heard.emplace_back(frame.begin(), frame.end());
            return true;
        });
        weft_set_gid entry{.vlan = WEFT_NO_VLAN};
        hca::store_gid(entry.gid, gid_of_ipv4(0x0a000001));
        hca::store_mac(entry.mac, port.mac());
        driver.command(WEFT_CMD_SET_GID, 1, entry);
        driver.connect(qp, {.path = {.port = 1}, .qkey = 7, .mtu = raw(Mtu::b1024)});
        for (unsigned count = 0; count < 8; ++count) {
            Driver::post_receive(qp.receives, {region.sge(0, 4096)});
        }
    }

    [[nodiscard]] Bytes datagram(uint32_t to = 0x0a000001) const {
        using namespace wire;
        Headers headers{};
        headers.lrh.set(Lrh::framing, Framing::roce);
        headers.ethernet.set_macs(nic.port(1).mac(), port.mac());
        headers.ethernet.set(Ethernet::type, EtherType::ipv4);
        headers.grh.set_gids(gid_of_ipv4(0x0a000002), gid_of_ipv4(to));
        headers.bth.set(Bth::opcode, opcode(Service::ud, Operation::send_only));
        headers.bth.set(Bth::pkey, PKey::full_default);
        headers.bth.set(Bth::destination, Qpn{qp.number});
        headers.deth.set(Deth::qkey, QKey{7});
        Payload payload;
        payload.borrow(message);
        headers.set_lengths(payload.size());
        const Frame frame{headers, payload};
        return {frame.without_fcs().begin(), frame.without_fcs().end()};
    }

    size_t completions_after(const Bytes& frame) {
        nic.send(frame);
        net.run(1us);
        return Driver::poll(cq).size();
    }

    std::vector<Bytes> heard;
    Network net{hca_beside_nic()};
    fabric::PlainNic& nic = *net.fabric.node_as<fabric::PlainNic>(2);
    link::Port& port = net.port("node1:1");
    Driver& driver = net.add_driver("node1", 4 << 20);
    Cq cq = driver.make_cq(5);
    Qp qp = driver.make_qp(WEFT_QP_UD, cq);
    Region region = driver.make_region(4096);
    Bytes message = random_bytes(101, 1);
};

TEST_F(Stranger, ASoundDatagramArrivesAfterItsIpHeader) {
    EXPECT_EQ(completions_after(datagram()), 1);
    EXPECT_EQ(region.bytes[20], std::byte{0x45});
    EXPECT_THAT(region.bytes.subspan(40, message.size()), testing::ElementsAreArray(message));
}

TEST_F(Stranger, EachBadFrameIsDroppedAndCounted) {
    Bytes frame = datagram();
    frame[80] ^= std::byte{1};
    EXPECT_EQ(completions_after(frame), 0);
    EXPECT_EQ(driver.function.resources()->egress(1).counters[WEFT_COUNTER_BAD_ICRCS], 1);

    frame = datagram();
    frame.resize(frame.size() - 8);
    EXPECT_EQ(completions_after(frame), 0);
    EXPECT_EQ(port.counters.malformed, 1);

    EXPECT_EQ(completions_after(datagram(0x0a000009)), 0);
    frame = datagram();
    frame[5] ^= std::byte{0x40}; // nobody's address, so the switch floods it
    EXPECT_EQ(completions_after(frame), 0);
    EXPECT_EQ(port.counters.receive_errors, 4);

    for (const size_t size : {0, 13, 9217}) {
        EXPECT_EQ(completions_after(Bytes(size)), 0);
    }
    EXPECT_EQ(nic.port(1).counters.transmit_discards, 3);
    EXPECT_THAT(heard, testing::IsEmpty());
}

TEST_F(Stranger, ThePortsMtuBoundsWhatComesAndGoes) {
    const auto set_mtu = [this](uint16_t mtu) {
        driver.command(WEFT_CMD_MODIFY_PORT, 1,
                       weft_modify_port{.flags = WEFT_PORT_SET_MTU, .mtu = mtu});
        return Mtu{driver.command<weft_port_info>(WEFT_CMD_QUERY_PORT, 1).active_mtu};
    };
    message = random_bytes(2000, 2);
    constexpr uint16_t ip_packet = 20 + 8 + 12 + 8 + 2000 + 4;
    EXPECT_EQ(set_mtu(ip_packet), Mtu::b1024);
    EXPECT_EQ(completions_after(datagram()), 1);
    set_mtu(ip_packet - 1);
    EXPECT_EQ(completions_after(datagram()), 0);
    EXPECT_EQ(port.counters.receive_errors, 1);

    Qp connected = driver.make_qp(WEFT_QP_UC, cq);
    weft_qp_attr attributes{.path = {.port = 1}, .mtu = raw(Mtu::b4096)};
    hca::store_mac(attributes.path.dmac, nic.port(1).mac());
    driver.connect(connected, attributes);
    for (const uint16_t mtu : {4096, 4200}) {
        set_mtu(mtu);
        driver.post(connected, {{.opcode = WEFT_OP_SEND}, {region.sge(0, 4096)}});
        net.run(1us);
    }
    EXPECT_EQ(port.counters.mtu_discards, 1);
    EXPECT_EQ(heard.size(), 1);
    EXPECT_EQ(set_mtu(4200), Mtu::b4096);
}

TEST_F(Stranger, ThePortHasOnlyTheDefaultPKey) {
    const weft_qp_attr second{.path = {.pkey_index = 1},
                              .mask = WEFT_ATTR_STATE | WEFT_ATTR_PKEY_INDEX,
                              .state = WEFT_QPS_INIT};
    EXPECT_EQ(driver.status_of(WEFT_CMD_MODIFY_QP, driver.make_qp(WEFT_QP_RC, cq).number, second),
              WEFT_CMD_BAD_PARAMETER);
}

TEST(Ethernet, APortThatIgnoresPausesOverrunsTheSwitch) {
    for (const uint8_t obeyed : {0x01, 0xfe}) {
        Network net{"star:8,link=ethernet,rate=10G,ecn=off"};
        for (unsigned flows = 0; flows < 6; ++flows) {
            net.send({{"node1", "node4"}, {"node2", "node4"}}, {.bytes = 2 << 20});
        }
        net.port("node1:1").pauses().obey_only(obeyed);
        net.run(20ms);
        EXPECT_NE(net.port("node1:1").pauses().indications()[0], 0);
        EXPECT_EQ(net.total(&Counters::buffer_overruns) == 0, obeyed == 0x01);
    }
}

TEST(Ethernet, AnIncastIsPausedOrElseDropped) {
    for (const bool has_pfc : {true, false}) {
        Network net{weft::format("star:8,link=ethernet,rate=10G,ecn=off,pfc={}", has_pfc)};
        for (unsigned flows = 0; flows < 6; ++flows) {
            net.send({{"node1", "node4"}, {"node2", "node4"}}, {.bytes = 2 << 20});
        }
        net.run(600s);
        EXPECT_THAT(net.traffic.results({}), flows_are(hosts::Flow::State::done));
        EXPECT_EQ(net.total(&Counters::paused_time) != 0, has_pfc);
        EXPECT_EQ(net.total(&Counters::buffer_overruns) == 0, has_pfc);
    }
}

} // namespace
} // namespace weft::test
