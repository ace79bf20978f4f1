// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Management programs on nodes that have no kernel: agents, timeouts, RMPP, and the traps they get.
#include "hosts/agent.hpp"
#include "subnet.hpp"

namespace weft::test {
namespace {

using namespace wire;
using hosts::Registration;

/// An agent that keeps what it is given.
struct Program {
    struct Message {
        std::vector<std::byte> bytes;
        management::Peer peer;
        bool timed_out;

        [[nodiscard]] Mad mad() const { return hosts::first_mad(bytes); }
    };

    Program(hosts::MadLayer& layer, const Registration& registration)
        : agent(layer, registration, [this](const hosts::Delivery& delivery) {
              inbox.push_back({{delivery.message.begin(), delivery.message.end()},
                               delivery.peer,
                               delivery.timed_out});
          }) {}

    std::vector<Message> inbox;
    hosts::Agent agent;
};

Registration serving(MadClass mad_class, uint8_t version, Method method) {
    return {mad_class, version, 0, std::bitset<128>{}.set(raw(method)),
            mad_class == MadClass::administration};
}

Mad along(std::initializer_list<int> path, Mad mad) {
    mad.set(Mad::mad_class, MadClass::subnet_directed);
    mad.set(Mad::hop_count, path.size());
    mad.set(Mad::directed_slid, Lid::permissive);
    mad.set(Mad::directed_dlid, Lid::permissive);
    std::ranges::transform(path, mad.initial_path().begin() + 1,
                           [](int port) { return static_cast<std::byte>(port); });
    return mad;
}

class Programs : public testing::Test, public Network {
  public:
    Programs() : Network("star:2") {}

    hosts::MadLayer on_switch{node("switch1"), 0};
    hosts::MadLayer on_host{node("node1"), 1};
    const Mad node_info = make_smp(Method::get, SmAttribute::node_info);
};

TEST_F(Programs, EachGetsTheResponsesToItsOwnRequests) {
    Program one{on_switch, {}};
    Program other{on_switch, {}};
    Program remote{on_host, {}};
    one.agent.send(along({}, node_info).bytes(), {}, {1s});
    other.agent.send(along({2}, node_info).bytes(), {}, {1s});
    remote.agent.send(node_info.bytes(), {.lid = lid("node1")}, {1s});
    run(10s);
    for (const auto& [program, name] :
         {std::pair{&one, "switch1"}, {&other, "node2"}, {&remote, "node1"}}) {
        ASSERT_EQ(program->inbox.size(), 1);
        EXPECT_EQ(program->inbox[0].mad().attribute<NodeInfo>().get(NodeInfo::node_guid),
                  node(name).identity().guid);
    }
}

TEST_F(Programs, ARequestIsSentAgainAndThenComesBackTimedOut) {
    Program program{on_host, {}};
    program.agent.send(along({1, 7}, node_info).bytes(), {}, {100ms, 2});
    run(299ms);
    EXPECT_TRUE(program.inbox.empty());
    run(1ms);
    EXPECT_TRUE(program.inbox.at(0).timed_out);
    EXPECT_EQ(port("node1:1").counters.transmit_packets, 3);
}

TEST_F(Programs, OneAgentServesEachMethodAndNobodyMeansUnsupported) {
    const Registration manager = serving(MadClass::subnet_directed, 1, Method::get);
    const Mad sm_info = along({1}, make_smp(Method::get, SmAttribute::sm_info));
    Program asker{on_host, {}};
    asker.agent.send(sm_info.bytes(), {}, {1s});
    run(1ms);
    EXPECT_EQ(asker.inbox.at(0).mad().get(Mad::status), MadStatus::unsupported);

    Program server{on_switch, manager};
    EXPECT_FALSE(on_switch.is_free(manager));
    EXPECT_TRUE(on_switch.is_free(serving(MadClass::subnet_directed, 1, Method::set)));
    asker.agent.send(sm_info.bytes(), {}, {1s});
    run(1ms);
    Mad response = server.inbox.at(0).mad();
    response.set(Mad::method, Method::response);
    response.set(Mad::returning, true);
    server.agent.send(response.bytes(), server.inbox[0].peer, {});
    run(1ms);
    EXPECT_EQ(asker.inbox.at(1).mad().get(Mad::status), MadStatus::ok);
}

TEST_F(Programs, Vl15DropsWhatItCannotHold) {
    Program program{on_host, {}};
    for (Mad mad = along({1}, node_info); mad.get(Mad::transaction) < 1030;
         mad.set(Mad::transaction, mad.get(Mad::transaction) + 1)) {
        program.agent.send(mad.bytes(), {}, {1s});
    }
    run(1ms);
    EXPECT_EQ(program.inbox.size(), 1024);
    EXPECT_EQ(port("node1:1").counters.vl15_dropped, 6);
}

class LongReplies : public Programs {
  public:
    /// Returns whether the client has received it.
    bool exchange(size_t data_size, link::Time time) {
        Mad query = make_smp(Method::get_table, {});
        query.set(Mad::mad_class, MadClass::administration);
        query.set(Mad::class_version, 2);
        query.set(Mad::transaction, data_size);
        client.agent.send(query.bytes(), {.lid = lid("switch1"), .qp = Qpn::gsi}, {1h});
        run(1ms);
        Mad headers = server.inbox.back().mad();
        headers.set(Mad::responds, true);
        headers.set(Mad::rmpp_active, true);
        std::vector<std::byte> reply = random_bytes(Mad::record_offset + data_size, data_size);
        std::ranges::copy(headers.bytes().first(Mad::record_offset), reply.begin());
        server.agent.send(reply, server.inbox.back().peer, {.retries = 3});
        meanwhile();
        run(time);
        const auto inbox = std::exchange(client.inbox, {});
        return inbox.size() == 1 &&
               std::ranges::equal(std::span{inbox[0].bytes}.subspan(Mad::record_offset),
                                  std::span{reply}.subspan(Mad::record_offset));
    }

    std::function<void()> meanwhile = [] {};
    Program server{on_switch, serving(MadClass::administration, 2, Method::get_table)};
    Program client{on_host, {.uses_rmpp = true}};
};

TEST_F(LongReplies, ArriveWholeAtEverySize) {
    for (const size_t size : {0, 1, 199, 200, 201, 400, 65 * 200, (65 * 200) + 1, 1'000'003}) {
        EXPECT_TRUE(exchange(size, 1ms)) << size;
    }
}

TEST_F(LongReplies, SurviveLostSegmentsAndLostAcks) {
    fabric.change_cable(end("node1:1"), {.pace = 100'000'000});
    for (size_t size = 100'000; const char* deaf : {"node1:1", "switch1:1"}) {
        meanwhile = [&] {
            run(2ms);
            port(deaf).settings.operational_vls = 0;
            run(10ms);
            port(deaf).settings.operational_vls = link::data_vls;
        };
        EXPECT_TRUE(exchange(++size, 10s)) << deaf;
    }
    EXPECT_GT(total(&link::Counters::receive_errors) + total(&link::Counters::transmit_discards),
              1);
}

class Violations : public Programs {
  public:
    Violations() {
        for (const char* name : {"switch1", "node1", "node2"}) {
            node(name).end_port(1).sm_lid = lid("switch1");
        }
    }
    /// The one trap that has come, which is then repressed.
    Notice trap() {
        run(100ms);
        EXPECT_EQ(manager.inbox.size(), 1);
        Mad mad = manager.inbox.at(0).mad();
        mad.set(Mad::method, Method::trap_repress);
        manager.agent.send(mad.bytes(), manager.inbox[0].peer, {});
        manager.inbox.clear();
        run(10s);
        EXPECT_TRUE(manager.inbox.empty());
        return mad.attribute<Notice>();
    }
    void query_counters(management::Peer to, int times = 1) {
        Mad mad = make_smp(Method::get, {});
        mad.set(Mad::mad_class, MadClass::performance);
        for (int sent = 0; sent < times; ++sent) {
            offender.agent.send(mad.bytes(), to, {});
        }
    }

    Program manager{on_switch, serving(MadClass::subnet, 1, Method::trap)};
    Program offender{on_host, {}};
};

TEST_F(Violations, ABadMKeyIsTrapped) {
    node("node2").end_port(1).mkey = 42;
    Mad set = make_smp(Method::set, SmAttribute::port_info, 1);
    set.set(Mad::mkey, 41);
    offender.agent.send(set.bytes(), {.lid = lid("node2")}, {});
    const Notice notice = trap();
    EXPECT_EQ(std::tuple(notice.get(Notice::number), notice.get(Notice::issuer),
                         notice.get(Notice::offender), notice.get(Notice::mkey)),
              std::tuple(TrapNumber::bad_mkey, lid("node2"), lid("node1"), 41));
}

TEST_F(Violations, ManyBadPKeysAreCountedAndTrappedOnce) {
    set_pkeys("node1:1", {0x8005});
    query_counters({.lid = lid("node2"), .qp = Qpn::gsi}, 100);
    const Notice notice = trap();
    EXPECT_EQ(std::tuple(notice.get(Notice::number), notice.get(Notice::key)),
              std::tuple(TrapNumber::bad_pkey, 0x8005));
    EXPECT_EQ(node("node2").end_port(1).pkey_violations, 100);
}

TEST_F(Violations, ABadQKeyIsTrapped) {
    query_counters({.lid = lid("node2"), .qp = Qpn::gsi, .qkey = QKey{7}});
    const Notice notice = trap();
    EXPECT_EQ(std::tuple(notice.get(Notice::number), notice.get(Notice::key)),
              std::tuple(TrapNumber::bad_qkey, 7));
}

TEST_F(Violations, ASwitchSaysAtWhichPortItStoppedAPKey) {
    set_pkeys("node1:1", {0x8005});
    port("switch1:1").settings.checks_inbound = true;
    query_counters({.lid = lid("node2"), .qp = Qpn::gsi});
    const Notice notice = trap();
    EXPECT_EQ(std::tuple(notice.get(Notice::number), notice.get(Notice::switch_pkey),
                         notice.get(Notice::checking_port)),
              std::tuple(TrapNumber::bad_pkey_at_switch, PKey{0x8005}, 1));
}

TEST_F(Violations, ANewManagerIsAnnounced) {
    on_host.set_manager(true);
    EXPECT_NE(trap().get(Notice::capabilities) & is_sm, 0);
}

} // namespace
} // namespace weft::test
