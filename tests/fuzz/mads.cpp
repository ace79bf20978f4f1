// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Any MAD, from a program on the host: to the agents of switches and HCAs, by LID or by a directed
// route, and to another program, with or without RMPP.
#include "hosts/agent.hpp"
#include "input.hpp"
#include "support/network.hpp"

namespace weft::fuzz {
namespace {

using namespace wire;

constexpr std::array classes{MadClass::subnet,      MadClass::subnet_directed,
                             MadClass::performance, MadClass::administration,
                             MadClass{0x30},        MadClass::congestion_control};

struct Program {
    Program(management::Node& node, bool uses_rmpp) : layer(node, 1) {
        for (const MadClass mad_class : classes) {
            agents.push_back(std::make_unique<hosts::Agent>(
                layer, hosts::Registration{mad_class, 1, 0, ~std::bitset<128>{}, uses_rmpp},
                [this](const hosts::Delivery& delivery) {
                    last.assign(delivery.message.begin(), delivery.message.end());
                }));
        }
    }

    hosts::MadLayer layer;
    std::vector<std::unique_ptr<hosts::Agent>> agents;
    std::vector<std::byte> last; ///< that it has received
};

void send(Program& program, Input& input) {
    const uint32_t index = input.below(classes.size());
    Mad mad =
        test::make_smp(Method::get, static_cast<SmAttribute>(input.below(0x40)), input.below(5));
    mad.set(Mad::mad_class, classes.at(index));
    mad.set(Mad::class_version, classes.at(index) == MadClass::congestion_control ? 2 : 1);
    mad.set(Mad::directed_slid, index == 1 ? Lid::permissive : Lid::none);
    mad.set(Mad::directed_dlid, index == 1 ? Lid::permissive : Lid::none);
    if (input.ConsumeBool()) { // such as a set of what a get has found, or an answer to a segment
        mad = hosts::first_mad(program.last);
    }
    mad.set(Mad::method, static_cast<Method>(input.below(8) | (input.ConsumeBool() ? 0x80 : 0)));
    input.status_for(mad.bytes().first(40));
    input.status_for(mad.bytes());

    std::vector<std::byte> message(mad.bytes().begin(), mad.bytes().end());
    message.resize(input.ConsumeBool() ? 24 + input.below(20'000) : Mad::size);
    program.agents[index]->send(
        message,
        {.lid = static_cast<Lid>(input.below(8) - 1), .qp = index < 2 ? Qpn::smi : Qpn::gsi},
        {std::chrono::milliseconds{input.below(3) * 100}, input.below(3)});
}

} // namespace

void fuzz(Input& input) {
    test::Network network{"spine-leaf:2,leaves=2,spines=1,links=1"};
    network.fabric.route_adaptively(input.below(2));
    std::array programs{Program{network.node("node1"), input.ConsumeBool()},
                        Program{network.node("node2"), true}};
    for (unsigned step = 0; step < 32 && input.has_more(); ++step) {
        send(input.among(programs), input);
        network.run(std::chrono::milliseconds{input.ConsumeBool() ? input.below(12'000) : 0}, 4);
    }
}

} // namespace weft::fuzz
