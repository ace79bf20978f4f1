// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Any message of the reduction protocol, from the members of a job, to its tree and to the manager.
// When they have gone, so has all that they made.
#include "input.hpp"
#include "support/reducer.hpp"

namespace weft::fuzz {

void fuzz(Input& input) {
    using namespace std::chrono_literals;
    using namespace wire::reduction;
    test::Network network{"spine-leaf:2,leaves=2,spines=1,links=1"};
    std::list<test::Reducer> job;
    const std::array drivers{&network.add_driver("node1", 10 << 20),
                             &network.add_driver("node2", 5 << 20)};
    network.sweep();
    for (uint32_t rank = 0; rank < 3; ++rank) {
        job.emplace_back(network, *drivers.at(rank % 2), test::Reducer::Place{rank, 3});
    }
    run_reducers(network, job);

    for (unsigned step = 0; step < 48 && input.has_more(); ++step) {
        test::Reducer& member = *std::next(job.begin(), input.below(3));
        const auto tree = member.peer;
        Tag tag = Tag::from(input.any<uint16_t>() << 16);
        tag.set(Tag::sequence, (input.below(3) * window) + input.below(2));
        std::vector<std::byte> data(input.ConsumeBool() ? Join::size : input.below(4097));
        if (!data.empty()) {
            data.front() = std::byte{Join::this_version};
            input.status_for(data);
        }
        if (input.below(4) == 0) {
            member.peer = {input.ConsumeBool() ? Lid::permissive : static_cast<Lid>(input.below(4)),
                           Qpn{2 + input.below(8)}};
        }
        member.post(tag, data);
        member.peer = tree;
        network.run(std::chrono::milliseconds{input.below(300)});
    }
    std::ranges::for_each(job, &test::Reducer::die);
    network.run(20s);
    for (size_t index = 0; index < 3; ++index) {
        insist(network.fabric.switch_at(index).aggregator().branches().empty(),
               "a tree has stayed");
    }
}

} // namespace weft::fuzz
