// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Virtual functions: what their PF sets, what they may not do, and how the PCI bus shows them.
#include "device/config_space.hpp"
#include "management/agents.hpp"
#include "support/network.hpp"
#include "telemetry/timeline.hpp"
#include "topology/tiers.hpp"
#include "topology/virtual_functions.hpp"

#include <gmock/gmock.h>
#include <linux/pci_regs.h>

namespace weft::test {
namespace {
namespace sriov {

using testing::ElementsAre;

fabric::Topology with_vfs(std::initializer_list<const char*> options,
                          const char* generator = "star:2") {
    fabric::Topology topology = fabric::generate(generator);
    for (const char* option : options) {
        add_virtual_functions(topology, option);
    }
    return topology;
}

class VirtualFunctions : public testing::Test {
  public:
    void set_link(unsigned vf, weft_vf_link_state state) {
        pf.command(
            WEFT_CMD_MODIFY_VF, vf,
            weft_vf{.link_state = static_cast<uint8_t>(state), .mask = WEFT_VF_SET_LINK_STATE});
    }

    /// The PF's, and then each VF's.
    std::vector<bool> links() {
        net.run(1s);
        std::vector<bool> up;
        for (const char* port : {"node1:1", "node1-vf0:1", "node1-vf1:1", "node1-vf2:1"}) {
            up.push_back(net.port(port).state() != link::PortState::down);
        }
        return up;
    }

    Network net{with_vfs({"node1=3"})};
    Driver& pf = net.add_driver("node1", 1 << 20);
};

TEST_F(VirtualFunctions, ShareTheCardsCable) {
    net.sweep();
    net.send({{"node1-vf0", "node2"}, {"node1-vf1", "node2"}}, {.bytes = 1 << 20});
    net.run(1s);
    EXPECT_GT(net.port("switch1:1").counters.receive_words * 4, 2 << 20);
    const auto sent = [this](unsigned vf) {
        return pf.command<weft_vf>(WEFT_CMD_QUERY_VF, vf).bytes_sent;
    };
    EXPECT_GT(sent(1), 1 << 20);
    EXPECT_EQ(sent(2), 0);
}

TEST_F(VirtualFunctions, ALinkFollowsTheCableUnlessThePfSaysOtherwise) {
    set_link(1, WEFT_VF_LINK_UP);
    set_link(2, WEFT_VF_LINK_DOWN);
    EXPECT_THAT(links(), ElementsAre(true, true, true, false));
    net.node("switch1").set_power(false);
    EXPECT_THAT(links(), ElementsAre(false, false, true, false));
    net.node("switch1").set_power(true);
    set_link(2, WEFT_VF_LINK_AUTO);
    EXPECT_THAT(links(), ElementsAre(true, true, true, true));
}

TEST_F(VirtualFunctions, LoseTheirLinksWithTheCardsPower) {
    set_link(1, WEFT_VF_LINK_UP);
    pf.adapter.set_power(false);
    EXPECT_THAT(links(), testing::Each(false));
    EXPECT_EQ(net.port("switch1:1").state(), link::PortState::down);
}

TEST(Vfs, LeaveTheTiersAsTheyWere) {
    const fabric::Topology plain = fabric::generate("spine-leaf:4");
    const fabric::Topology topology = with_vfs({"node1=1", "node2=1"}, "spine-leaf:4");
    for (uint32_t node = 0; node < topology.nodes().size(); ++node) {
        EXPECT_EQ(fabric::Tiers{topology}.of(node),
                  node < plain.nodes().size() ? fabric::Tiers{plain}.of(node) : 0);
    }
}

TEST_F(VirtualFunctions, NewGuidsWaitForTheVfsDriverToGo) {
    std::vector<std::string> places;
    const telemetry::Timeline timeline{net.fabric,
                                       [&](const auto& event) { places.push_back(event.place); }};
    management::Node& vf = net.node("node1-vf0");
    const Guid burned_in = vf.identity().guid;
    weft_vf change{.node_guid = 0x10,
                   .port_guid = 0x11,
                   .mask = WEFT_VF_SET_NODE_GUID | WEFT_VF_SET_PORT_GUID};

    Driver& tenant = net.add_driver("node1-vf0", 1 << 20);
    pf.command(WEFT_CMD_MODIFY_VF, 0, change);
    EXPECT_EQ(vf.identity().guid, burned_in);
    tenant.function.reset();
    EXPECT_EQ(vf.identity().guid, Guid{0x10});
    EXPECT_EQ(vf.end_port(1).guids[0], Guid{0x11});
    net.fabric.shards().spread_news();
    EXPECT_THAT(places, testing::Contains("node1-vswitch:3"));
    change.node_guid = 0;
    pf.command(WEFT_CMD_MODIFY_VF, 0, change);
    EXPECT_EQ(vf.identity().guid, burned_in);
}

TEST_F(VirtualFunctions, NewGuidsWaitForASweepToMissTheOldOnes) {
    management::Node& vswitch = net.node("node1-vswitch");
    const auto read_switch_port = [&](wire::Method method = wire::Method::get) {
        wire::Mad smp = make_smp(method, wire::SmAttribute::port_info);
        smp.set(wire::Mad::modifier, 3);
        management::process(vswitch, {smp, 1});
        return smp.attribute<wire::PortInfo>().get(wire::PortInfo::state);
    };
    const auto acknowledge = [&] {
        wire::Mad set = make_smp(wire::Method::set, wire::SmAttribute::switch_info);
        wire::SwitchInfo info;
        info.set(wire::SwitchInfo::port_state_changed, true);
        set.set_attribute(info);
        management::process(vswitch, {set, 1});
        EXPECT_FALSE(set.attribute<wire::SwitchInfo>().get(wire::SwitchInfo::port_state_changed));
        net.run(std::chrono::milliseconds{1});
    };
    const auto change_guid = [&](uint64_t guid) {
        EXPECT_NE(read_switch_port(), link::PortState::down);
        pf.command(WEFT_CMD_MODIFY_VF, 0,
                   weft_vf{.port_guid = guid, .mask = WEFT_VF_SET_PORT_GUID});
        net.run(std::chrono::seconds{1});
        EXPECT_EQ(vswitch.port(3).state(), link::PortState::down);
    };
    change_guid(0x11);
    acknowledge(); // the end of a sweep that read the port before the change
    EXPECT_EQ(read_switch_port(wire::Method::set), link::PortState::down);
    acknowledge(); // that sweep writes the bit back with a table's top
    EXPECT_EQ(read_switch_port(), link::PortState::down);
    net.run(std::chrono::seconds{1});
    EXPECT_EQ(read_switch_port(), link::PortState::down);
    acknowledge();
    wire::Mad get = make_smp(wire::Method::get, wire::SmAttribute::switch_info);
    management::process(vswitch, {get, 1});
    EXPECT_TRUE(get.attribute<wire::SwitchInfo>().get(wire::SwitchInfo::port_state_changed));
    change_guid(0x12);
    net.run(std::chrono::seconds{15});
    EXPECT_NE(vswitch.port(3).state(), link::PortState::down);
}

TEST_F(VirtualFunctions, HaveNoPartInManagingTheSubnet) {
    Driver& tenant = net.add_driver("node1-vf0", 4 << 20);
    EXPECT_EQ(
        tenant.command<weft_device_info>(WEFT_CMD_QUERY_DEVICE, 0).capabilities & WEFT_CAP_SMI, 0);
    EXPECT_EQ(tenant.status_of(WEFT_CMD_MODIFY_PORT, 1,
                               weft_modify_port{.set_capabilities = wire::is_sm}),
              WEFT_CMD_BAD_PARAMETER);
    EXPECT_EQ(tenant.status_of(WEFT_CMD_MODIFY_VF, 0, weft_vf{}), WEFT_CMD_BAD_OBJECT);

    weft_mad request{};
    wire::Mad get = make_smp(wire::Method::get, wire::SmAttribute::node_info);
    std::ranges::copy(get.bytes(), as_writable_bytes(std::span{request.data}).begin());
    EXPECT_EQ(tenant.command(WEFT_CMD_MAD, 1, request).flags, 0);
    EXPECT_EQ(pf.command(WEFT_CMD_MAD, 1, request).flags, WEFT_MAD_REPLY);
}

TEST_F(VirtualFunctions, OneBesideItsPfWorksOnlyWhileItIsEnabled) {
    hca::Function& vf = net.add_driver("node1-vf1", 1 << 20).function;
    vf.seat = hca::Seat::beside_pf;
    pf.adapter.sriov->enable(3);
    pf.adapter.sriov->enable(2);
    EXPECT_EQ(vf.read_register(WEFT_REG_STATUS), WEFT_STATUS_ENABLED);
    pf.adapter.sriov->enable(1);
    EXPECT_EQ(vf.read_register(WEFT_REG_STATUS), WEFT_STATUS_FATAL);
    vf.write_register(WEFT_REG_CONTROL, WEFT_CONTROL_RESET);
    vf.write_register(WEFT_REG_CONTROL, WEFT_CONTROL_ENABLE);
    EXPECT_EQ(vf.read_register(WEFT_REG_STATUS), 0);
}

TEST_F(VirtualFunctions, OnlyAShortReadShowsTheCapability) {
    const device::ConfigSpace space{pf.function};
    std::array<uint16_t, device::ConfigSpace::size / 2> words{};
    const auto bytes = as_writable_bytes(std::span{words});
    space.read(0, bytes);
    EXPECT_EQ(words[PCI_CFG_SPACE_SIZE / 2], 0);
    space.read(PCI_CFG_SPACE_SIZE, bytes.first(PCI_SRIOV_BAR));
    EXPECT_EQ(words[0], PCI_EXT_CAP_ID_SRIOV);
    EXPECT_EQ(words[PCI_SRIOV_TOTAL_VF / 2], 3);
}

TEST(Vfs, AreRefusedWithTheCause) {
    const auto says = [](const char* text) {
        return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(text));
    };
    EXPECT_THAT([] { with_vfs({"node1"}); }, says("is not NODE=COUNT"));
    EXPECT_THAT([] { with_vfs({"node1=8"}); }, says("the number of VFs"));
    EXPECT_THAT([] { with_vfs({"switch1=1"}); }, says("is not a host"));
    EXPECT_THAT([] { with_vfs({"node1=1", "node1=2"}); }, says("twice"));
    EXPECT_THAT([] { with_vfs({"node1=1", "node1-vf0=1"}); }, says("is a virtual function itself"));
    EXPECT_THAT([] { with_vfs({"node1=1"}, "star:2,link=ethernet"); },
                says("an InfiniBand port 1"));
}

} // namespace sriov
} // namespace
} // namespace weft::test
