// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/simulation.hpp"

#include "faults/faults.hpp"
#include "model/conversation.hpp"
#include "support/congestion.hpp"
#include "support/network.hpp"
#include "topology/parse.hpp"

namespace weft::sim {
namespace {

using namespace std::chrono_literals;

enum class Weather : uint8_t {
    calm,
    gentle, ///< too few packets are hit for any retries to run out
    harsh,
};

class Simulation {
  public:
    Simulation(uint64_t seed, uint32_t shards, std::ostream& story)
        : dice_(seed), story_(story), network_(choose_topology(), shards) {}

    void run() {
        add_hosts();
        choose_features();
        for (unsigned count = dice_.between(1, 4); count != 0; --count) {
            start_conversation(
                dice_.pick({WEFT_QP_RC, WEFT_QP_RC, WEFT_QP_RC, WEFT_QP_UC, WEFT_QP_UD}),
                dice_.one_in(6));
        }
        add_faults();
        talk(dice_.between(20, 120));

        story_ << "healing\n";
        faults_.clear(faults_.numbers());
        sweep();
        finish();

        story_ << "starting afresh\n";
        weather_ = Weather::calm;
        discards_before_ = discards();
        start_conversation(WEFT_QP_RC, false);
        talk(5);
        finish();
    }

  private:
    std::string choose_topology() {
        const std::array shapes{
            std::string{"back-to-back"},
            weft::format("star:{}", dice_.between(2, 5)),
            weft::format("spine-leaf:{},leaves=2,spines=2,links=1", dice_.between(2, 6)),
            std::string{"fat-tree:16,levels=3"},
            weft::format("torus:{}", dice_.between(3, 6)),
            std::string{"torus:3x2"},
            std::string{"dragonfly:6,groups=3,switches=2"}};
        std::string topology = dice_.among(shapes);
        topology += dice_.pick({"", "", "", ",rate=line", ",rate=2G,length=100m"});
        story_ << topology << '\n';
        return topology;
    }

    void add_hosts() {
        std::vector<std::string> names = network_.fabric.topology().hosts();
        for (unsigned count = dice_.between(2, 3); count != 0 && !names.empty(); --count) {
            const std::string name = dice_.among(names);
            std::erase(names, name);
            hosts_.push_back({&network_.add_driver(name, 32 << 20), raw(network_.lid(name)), name});
        }
        sweep();
    }

    void choose_features() {
        if (dice_.one_in(2)) {
            story_ << "adaptive routing\n";
            network_.fabric.route_adaptively(UINT16_MAX);
            network_.run(1s);
        }
        if (dice_.one_in(4)) {
            story_ << "congestion control\n";
            const bool is_by_sl = dice_.one_in(2);
            for (size_t index = 0; index < network_.fabric.topology().nodes().size(); ++index) {
                test::control_congestion(network_.fabric.node(index), 50, is_by_sl);
            }
        }
    }

    void sweep() {
        network_.sweep();
        network_.set_lifetimes({.in_switch = 14, .at_head = 12, .stall_count = 3});
    }

    /// Routes that are not free of deadlock lose packets too, to the switches' lifetimes.
    [[nodiscard]] uint64_t discards() const {
        return network_.total(&link::Counters::transmit_discards);
    }

    void start_conversation(weft_qp_type type, bool makes_mistakes) {
        const size_t first = dice_.between(0, hosts_.size() - 1);
        const size_t second = dice_.one_in(12) ? first : (first + 1) % hosts_.size();
        const auto is_broken = [this] {
            return weather_ == Weather::harsh || discards() != discards_before_;
        };
        conversations_.emplace_back(
            hosts_[first], hosts_[second],
            Terms{.type = type,
                  .makes_mistakes = makes_mistakes,
                  .is_disturbed = [=, this] { return weather_ != Weather::calm || is_broken(); },
                  .is_broken = is_broken},
            dice_);
    }

    std::string choose_target() {
        const fabric::Topology& topology = network_.fabric.topology();
        switch (dice_.between(0, 3)) {
        case 0:
            return topology.name_of(dice_.among(topology.cables()).a);
        case 1:
            return topology.name_of(dice_.between(0, topology.nodes().size() - 1));
        case 2:
            return dice_.among(conversations_).target();
        default:
            return dice_.among(hosts_).name;
        }
    }

    std::string choose_packets() {
        std::string words = dice_.pick({"", "", " direction=in", " direction=out"});
        words += dice_.pick({"", "", "", "", " opcode=ack", " opcode=read-response",
                             " opcode=atomic-ack", " opcode=read", " opcode=atomic",
                             " opcode=write", " opcode=send", " lane=1"});
        return words + weft::format(" after={}", dice_.up_to(100));
    }

    std::string choose_gentle_fault() {
        const std::string kind = dice_.pick({"loss {}", "loss {}", "duplicate {}",
                                             "delay {} time=300us", "bit-errors {} rate=1e-4"});
        const std::string target = choose_target();
        return weft::vformat(kind, std::make_format_args(target)) + " count=1" + choose_packets();
    }

    std::string choose_harsh_fault() {
        const std::string kind = dice_.pick(
            {"loss {} rate=1%", "loss {} rate=10%", "loss {} rate=40%", "duplicate {} rate=20%",
             "duplicate {}", "delay {} time=50us rate=10%", "delay {} time=9ms rate=5%",
             "delay {} time=1ms", "bit-errors {} rate=1e-5", "black-hole {}", "stall {}",
             "slow {} rate=50M", "link-down {}", "flap {} down=1ms up=6ms", "degrade {} width=1x",
             "dead-switch switch1", "completion-error"});
        std::string target = choose_target();
        std::string words = weft::vformat(kind, std::make_format_args(target));
        if (kind == "completion-error" ||
            (kind == "dead-switch switch1" && !network_.fabric.node(0).is_switch())) {
            const Conversation& victim = dice_.among(conversations_);
            words = victim.is_reliable()
                        ? weft::format("completion-error {} status=RETRY_EXC_ERR", victim.target())
                        : "loss " + target;
        }
        words += choose_packets();
        words += weft::format(" at={}us", dice_.up_to(30'000));
        return words + (dice_.one_in(2) ? weft::format(" for={}us", 1 + dice_.up_to(100'000)) : "");
    }

    void add_faults() {
        faults::Setting setting{network_.fabric.topology()};
        for (const Conversation::Host& host : hosts_) {
            setting.driven.push_back(network_.index(host.name));
        }
        std::vector<faults::Fault> chosen;
        for (unsigned count = weather_ == Weather::calm
                                  ? 0
                                  : dice_.between(1, weather_ == Weather::gentle ? 3 : 6);
             count != 0; --count) {
            const std::string words =
                weather_ == Weather::gentle ? choose_gentle_fault() : choose_harsh_fault();
            story_ << "  " << words << '\n';
            chosen.push_back(read_fault(split(words, " "), setting));
        }
        faults_.add(chosen, dice_.word());
    }

    void pass(link::Time time) {
        network_.run(time);
        for (const Conversation::Host& host : hosts_) {
            host.driver->events();
            if (dice_.one_in(4)) {
                host.driver->function.doorbells()->sleep();
            }
        }
    }

    void talk(unsigned steps) {
        for (; steps != 0; --steps) {
            dice_.among(conversations_).act();
            if (!dice_.one_in(3)) {
                pass(std::chrono::microseconds{dice_.up_to(4000)});
                dice_.among(conversations_).collect();
            }
            if (weather_ == Weather::harsh && dice_.one_in(25)) {
                sweep();
            }
        }
    }

    void collect_all() {
        for (Conversation& conversation : conversations_) {
            conversation.collect(true);
        }
    }

    /// On a fabric that has healed, every request ends one way or the other, and all comes to rest.
    void finish() {
        std::ranges::for_each(conversations_, &Conversation::conclude);
        const link::Time deadline = network_.now + 60s;
        while (!std::ranges::all_of(conversations_, &Conversation::is_idle)) {
            require(network_.now < deadline, "a request is neither completing nor failing");
            pass(5ms);
            collect_all();
        }
        pass(2s);
        collect_all();
        pass(1ms);
        require(!network_.fabric.shards().run_turn(network_.now),
                "the fabric does not come to rest");
        std::ranges::for_each(conversations_, &Conversation::check_end);
        conversations_.clear();
        check_credits();
    }

    void check_credits() const {
        const fabric::Topology& topology = network_.fabric.topology();
        for (const fabric::Topology::Cable& cable : topology.cables()) {
            for (const fabric::PortId end : {cable.a, cable.b}) {
                const link::Port& port = network_.fabric.port(end);
                for (unsigned vl = 0; vl < link::data_vls; ++vl) {
                    require(port.credits(vl) == link::Credits::buffer_blocks &&
                                port.queued(vl) == 0,
                            "at rest, lane {} of port {} of node {} has {} credits and {} packets",
                            vl, end.port, end.node, port.credits(vl), port.queued(vl));
                }
            }
        }
    }

    Dice dice_;
    std::ostream& story_;
    Weather weather_ = dice_.pick({Weather::calm, Weather::gentle, Weather::gentle, Weather::harsh,
                                   Weather::harsh, Weather::harsh});
    test::Network network_;
    faults::Faults faults_{network_.fabric};
    uint64_t discards_before_ = 0;
    std::vector<Conversation::Host> hosts_;
    std::list<Conversation> conversations_;
};

} // namespace

std::optional<std::string> simulate(uint64_t seed, uint32_t shards, std::ostream& story) try {
    Simulation{seed, shards, story}.run();
    return std::nullopt;
} catch (const Violation& violation) {
    return violation.what();
}

} // namespace weft::sim
