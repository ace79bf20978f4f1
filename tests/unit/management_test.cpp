// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Management packets through real links, from QP0 and QP1 of a host that plays the subnet manager.
#include "subnet.hpp"

namespace weft::test {
namespace {

using namespace wire;

class Manager : public Subnet {
  public:
    explicit Manager(bool configured = true) : Subnet(configured) {
        for (const Qp& qp : qps) {
            a.command(WEFT_CMD_MODIFY_QP, qp.number,
                      weft_qp_attr{.mask = WEFT_ATTR_STATE | WEFT_ATTR_QKEY,
                                   .qkey = raw(QKey::gsi),
                                   .state = WEFT_QPS_INIT});
            a.set_state(qp, WEFT_QPS_RTR);
            a.set_state(qp, WEFT_QPS_RTS);
        }
    }

    /// Sends a MAD, and returns the first that comes back.
    std::optional<Mad> exchange(const Mad& mad, Lid lid) {
        const uint32_t qpn = mad.is_smp() ? 0 : 1;
        std::ranges::copy(mad.bytes(), region.bytes.begin());
        a.post(qps.at(qpn),
               Send{{.opcode = WEFT_OP_SEND, .qkey = raw(QKey::gsi), .remote_qpn = qpn},
                    {region.sge(0, Mad::size)}}
                   .with(weft_address{.dlid = raw(lid)}));
        return listen(qpn);
    }

    std::optional<Mad> listen(uint32_t qpn = 0, link::Time duration = 1us) {
        if (!std::exchange(listening.at(qpn), true)) {
            Driver::post_receive(qps.at(qpn).receives, {region.sge(1024, Grh::size + Mad::size)});
        }
        run(duration);
        if (Driver::poll(cq).empty()) {
            return std::nullopt;
        }
        listening.at(qpn) = false;
        Mad mad;
        std::ranges::copy(region.bytes.subspan(1024 + Grh::size, Mad::size), mad.bytes().begin());
        return mad;
    }

    /// As the RDMA core leaves it for the wire: the first hop already taken.
    std::optional<Mad> directed(Mad mad, std::initializer_list<int> path) {
        mad.set(Mad::mad_class, MadClass::subnet_directed);
        mad.set(Mad::hop_count, static_cast<unsigned>(path.size()));
        mad.set(Mad::hop_pointer, 1);
        mad.set(Mad::directed_slid, Lid::permissive);
        mad.set(Mad::directed_dlid, Lid::permissive);
        std::ranges::transform(path, mad.initial_path().begin() + 1,
                               [](int port) { return static_cast<std::byte>(port); });
        return exchange(mad, Lid::permissive);
    }

    const Mad node_info = make_smp(Method::get, SmAttribute::node_info);
    Cq cq = a.make_cq();
    Region region = a.make_region(4096);
    std::array<Qp, 2> qps{a.make_qp(WEFT_QP_SMI, cq), a.make_qp(WEFT_QP_GSI, cq)};
    std::array<bool, 2> listening{};
};

class Discovery : public Manager {
  public:
    Discovery() : Manager(false) {}
};

TEST_F(Discovery, DirectedRoutesReachEveryNodeBeforeAnyLidExists) {
    const auto hub_info = directed(node_info, {1}).value().attribute<NodeInfo>();
    EXPECT_EQ(hub_info.get(NodeInfo::type), NodeType::switch_node);
    EXPECT_EQ(hub_info.get(NodeInfo::local_port), 1);

    for (const int host : {2, 3}) { // with a driver, and without
        Mad reply = directed(node_info, {1, host}).value();
        EXPECT_EQ(reply.attribute<NodeInfo>().get(NodeInfo::node_guid),
                  fabric.node(host).identity().guid);
        EXPECT_TRUE(reply.get(Mad::returning));
        EXPECT_EQ(reply.get(Mad::hop_pointer), 1);
        EXPECT_EQ(reply.return_path()[1], std::byte{1});
    }
}

TEST_F(Discovery, ARouteThatLeadsNowhereGetsNoAnswer) {
    EXPECT_FALSE(directed(node_info, {1, 7}));    // no cable
    EXPECT_FALSE(directed(node_info, {1, 200}));  // no port
    EXPECT_FALSE(directed(node_info, {1, 3, 1})); // an HCA does not forward
    EXPECT_FALSE(exchange(node_info, Lid{3}));    // no table yet
    EXPECT_TRUE(directed(node_info, {1, 3}));
}

TEST_F(Discovery, APortGoesActiveOnlyByWayOfArmed) {
    const auto set_state = [&](PortState state) {
        return change_port(b.adapter, 1, [=](PortInfo& info) {
            info.set(PortInfo::lid, Lid{5});
            info.set(PortInfo::state, state);
        });
    };
    EXPECT_EQ(set_state(PortState::active), MadStatus::invalid_field);
    EXPECT_EQ(b.command<weft_port_info>(WEFT_CMD_QUERY_PORT, 1).lid, 0);
    EXPECT_EQ(set_state(PortState::armed), MadStatus::ok);
    EXPECT_EQ(set_state(PortState::active), MadStatus::ok);
    EXPECT_THAT(b.events(), testing::ElementsAre(testing::Pair(WEFT_EVENT_PORT_LID, 1),
                                                 testing::Pair(WEFT_EVENT_PORT_ACTIVE, 1)));
    hub().port(2).disconnect();
    EXPECT_THAT(b.events(), one_event(WEFT_EVENT_PORT_ERROR, 1));
}

TEST_F(Manager, TheSwitchForwardsByItsTableAlone) {
    EXPECT_TRUE(exchange(node_info, Lid{3}));
    EXPECT_TRUE(exchange(node_info, Lid{switch_lid}));

    Mad routes =
        exchange(make_smp(Method::get, SmAttribute::linear_forwarding_table), Lid{switch_lid})
            .value();
    routes.set(Mad::method, Method::set);
    routes.set_entry<uint8_t>(3, 2);
    EXPECT_EQ(exchange(routes, Lid{switch_lid}).value().get(Mad::status), MadStatus::ok);
    EXPECT_FALSE(exchange(node_info, Lid{3}));
    EXPECT_EQ(b.adapter.port(1).counters.receive_errors, 1);
    EXPECT_FALSE(exchange(node_info, Lid{40}));
    EXPECT_EQ(hub().port(1).counters.relay_errors, 1);
}

TEST_F(Manager, WhatIsReservedInAModifierIsIgnored) {
    for (const auto& [attribute, lid, modifier] :
         {std::tuple{SmAttribute::pkey_table, Lid{3}, 0x0007'0000},
          {SmAttribute::sl_to_vl_table, Lid{3}, 0x0000'0707},
          {SmAttribute::vl_arbitration_table, Lid{3}, 0x0001'0007},
          {SmAttribute::node_info, Lid{3}, 7},
          {SmAttribute::node_description, Lid{3}, 7},
          {SmAttribute::switch_info, Lid{switch_lid}, 7},
          {SmAttribute::sl_to_vl_table, Lid{switch_lid}, 0x0003'0102}}) {
        const Mad answer = exchange(make_smp(Method::get, attribute, modifier), lid).value();
        EXPECT_EQ(answer.get(Mad::status), MadStatus::ok) << raw(attribute);
    }
}

TEST_F(Manager, BadRequestsGetTheirStatus) {
    const auto status = [&](const Mad& mad) {
        return exchange(mad, Lid{switch_lid}).value().get(Mad::status);
    };
    EXPECT_EQ(status(make_smp(Method::get, SmAttribute{0xff91})), MadStatus::unsupported);
    EXPECT_EQ(status(make_smp(Method::set, SmAttribute::node_info)), MadStatus::unsupported);
    EXPECT_EQ(status(make_smp(Method::get, SmAttribute::port_info, 9)), MadStatus::invalid_field);
    EXPECT_EQ(status(make_smp(Method::set, SmAttribute::linear_forwarding_table, 768)),
              MadStatus::invalid_field);
    Mad newer = node_info;
    newer.set(Mad::class_version, 2);
    EXPECT_EQ(status(newer), MadStatus::bad_version);
}

TEST_F(Manager, ChangesToAPortReachItsDriver) {
    change_port(b.adapter, 1, [](PortInfo& info) {
        info.set(PortInfo::gid_prefix, 1);
        info.set(PortInfo::sm_lid, Lid{1});
        info.set(PortInfo::client_reregister, true);
    });
    Mad pkeys = make_smp(Method::set, SmAttribute::pkey_table);
    pkeys.set_entry(1, PKey{0x8005});
    ask(b.adapter, pkeys);
    EXPECT_THAT(b.events(), testing::ElementsAre(testing::Pair(WEFT_EVENT_PORT_GID, 1),
                                                 testing::Pair(WEFT_EVENT_PORT_SM, 1),
                                                 testing::Pair(WEFT_EVENT_PORT_REREGISTER, 1),
                                                 testing::Pair(WEFT_EVENT_PORT_PKEY, 1)));
    EXPECT_EQ(b.command(WEFT_CMD_QUERY_PKEY, 1, weft_table_entry{.index = 1}).pkey, 0x8005);
}

TEST_F(Manager, ATrapIsRepeatedUntilItIsRepressed) {
    change_port(hub(), 0, [](PortInfo& info) { info.set(PortInfo::sm_lid, Lid{1}); });
    hub().port(3).disconnect();
    EXPECT_EQ(listen().value().attribute<Notice>().get(Notice::number),
              TrapNumber::link_state_changed);
    Mad trap = listen(0, 1s).value();
    trap.set(Mad::method, Method::trap_repress);
    EXPECT_FALSE(exchange(trap, Lid{switch_lid}));
    EXPECT_FALSE(listen(0, 5s));
}

TEST_F(Manager, ALinkChangeDuringItsFirstSweepIsTrappedLater) {
    hub().port(3).disconnect();
    EXPECT_FALSE(listen(0, 20s));
    change_port(hub(), 0, [](PortInfo& info) { info.set(PortInfo::sm_lid, Lid{1}); });
    EXPECT_EQ(listen().value().attribute<Notice>().get(Notice::number),
              TrapNumber::link_state_changed);
}

TEST_F(Manager, ClearingPortStateChangeLosesNoChangeSinceItWasRead) {
    const auto has_changed = [&](Method method) {
        SwitchInfo info;
        info.set(SwitchInfo::port_state_changed, true);
        Mad mad = make_smp(method, SmAttribute::switch_info);
        mad.set_attribute(info);
        const auto reply = directed(mad, {1}).value().attribute<SwitchInfo>();
        return reply.get(SwitchInfo::port_state_changed);
    };
    hub().port(2).disconnect();
    EXPECT_TRUE(has_changed(Method::get));
    hub().port(3).disconnect(); // while the manager sweeps
    EXPECT_FALSE(has_changed(Method::set));

    EXPECT_TRUE(has_changed(Method::get)); // the next sweep
    EXPECT_FALSE(has_changed(Method::set));
    EXPECT_FALSE(has_changed(Method::get));
}

TEST_F(Manager, ANewCapabilityIsTrapped) {
    change_port(b.adapter, 1, [](PortInfo& info) { info.set(PortInfo::sm_lid, Lid{1}); });
    b.command(WEFT_CMD_MODIFY_PORT, 1, weft_modify_port{.set_capabilities = is_sm});
    const auto notice = listen().value().attribute<Notice>();
    EXPECT_EQ(notice.get(Notice::number), TrapNumber::local_change);
    EXPECT_NE(notice.get(Notice::capabilities) & is_sm, 0);
}

TEST_F(Manager, AnMKeyGuardsAPortUntilItsLeaseEnds) {
    change_port(fabric.node(3), 1, [](PortInfo& info) {
        info.set(PortInfo::mkey, 42);
        info.set(PortInfo::mkey_protection, 2);
        info.set(PortInfo::mkey_lease, 10);
    });
    Mad get = make_smp(Method::get, SmAttribute::port_info);
    get.set(Mad::mkey, 42);
    EXPECT_TRUE(exchange(get, Lid{3}));
    get.set(Mad::mkey, 41);
    EXPECT_FALSE(exchange(get, Lid{3}));
    run(11s);
    const auto info = exchange(get, Lid{3}).value().attribute<PortInfo>();
    EXPECT_EQ(info.get(PortInfo::mkey), 42);
    EXPECT_EQ(info.get(PortInfo::mkey_violations), 1);
}

TEST_F(Manager, CountersCountWordsAndCanBeCleared) {
    PortCounters wanted;
    wanted.set(PortCounters::port, 3);
    wanted.set(PortCounters::select, 0xffff);
    Mad mad = make_smp(Method::get, {});
    mad.set(Mad::mad_class, MadClass::performance);
    mad.set(Mad::pm_attribute, PmAttribute::port_counters);
    mad.set_attribute(wanted);
    exchange(node_info, Lid{3});
    const auto counters = exchange(mad, Lid{switch_lid}).value().attribute<PortCounters>();
    EXPECT_EQ(counters.get(PortCounters::transmit_packets), 1);
    EXPECT_EQ(counters.get(PortCounters::receive_words), (8 + 12 + 8 + 256 + 4) / 4);
    mad.set(Mad::method, Method::set);
    EXPECT_EQ(exchange(mad, Lid{switch_lid})
                  .value()
                  .attribute<PortCounters>()
                  .get(PortCounters::receive_words),
              0);
}

} // namespace
} // namespace weft::test
