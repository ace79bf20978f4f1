// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Any text, as a scenario. It is refused with its file's name, or it runs, under traffic, and can
// be cleared.
#include "base/parse.hpp"
#include "config/scenario.hpp"
#include "faults/faults.hpp"
#include "input.hpp"
#include "support/network.hpp"

namespace weft::fuzz {

void fuzz(Input& input) {
    using namespace std::chrono_literals;
    constexpr const char* shape = "spine-leaf:3,leaves=2,spines=1,links=1";
    static const fabric::Topology topology = fabric::generate(shape);
    const faults::Setting setting{topology, topology.find("node1"), 0};
    lab::Scenario scenario;
    try {
        scenario = lab::Scenario::parse("input", input.ConsumeRemainingBytesAsString());
        scenario.check(setting);
    } catch (const std::invalid_argument& refusal) {
        insist(std::string_view{refusal.what()}.starts_with("input"), "a refusal names no place");
        return;
    }

    test::Network network{topology};
    network.add_driver("node1", 64 << 10);
    network.sweep();
    network.send({{"node2", "node3"}}, {.bytes = 40'000, .message_size = 5000});
    faults::Faults faults{network.fabric};
    std::vector<faults::Fault> timeline;
    timeline.reserve(scenario.entries.size());
    for (const api::ScenarioEntry& entry : scenario.entries) {
        timeline.push_back(read_fault(split(entry.fault, " \t\n"), setting));
    }
    const std::vector<unsigned> numbers = faults.add(timeline, scenario.seed);
    network.run(10s, 30);
    for (const unsigned number : numbers) {
        faults.clear({number});
    }
    network.run(10s, 10);
    insist(network.traffic.results({}).front().state != hosts::Flow::State::corrupt,
           "a fault has changed a message's bytes");
}

} // namespace weft::fuzz
