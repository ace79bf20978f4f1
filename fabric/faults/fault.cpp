// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/fault.hpp"

#include "base/refusal.hpp"
#include "faults/vocabulary.hpp"

#include <boost/algorithm/string/join.hpp>

namespace weft::faults {
namespace {

using fabric::Options;
using fabric::Topology;

enum class Target : uint8_t { port_or_node, port, hca_port, a_switch, driven_hca, none };

struct KindInfo {
    std::string_view name;
    Target target;
    std::string_view words;
    bool lasts = true; ///< the fault has a duration, so it accepts for=
};

constexpr auto kinds = std::to_array<KindInfo>({
    {"loss", Target::port_or_node, "[rate=1%] [count=N]"},
    {"duplicate", Target::port_or_node, "[rate=1%] [count=N]"},
    {"delay", Target::port_or_node, "time=5ms [rate=1%] [count=N]"},
    {"bit-errors", Target::port_or_node, "rate=1e-7 [count=N]"},
    {"black-hole", Target::port_or_node, ""},
    {"stall", Target::port_or_node, ""},
    {"slow", Target::port_or_node, "rate=100M"},
    {"link-down", Target::port_or_node, ""},
    {"flap", Target::port_or_node, "[down=1s] [up=5s] [count=N]"},
    {"degrade", Target::port_or_node, "[speed=SDR] [width=1x]"},
    {"dead-switch", Target::a_switch, ""},
    {"dead-sm", Target::none, ""},
    {"duplicate-lid", Target::hca_port, "of=NODE[:PORT]"},
    {"duplicate-guid", Target::hca_port, "of=HOST[:PORT]"},
    {"counters", Target::port, "NAME=VALUE...", false},
    {"completion-error", Target::driven_hca, "status=RETRY_EXC_ERR [queue=receive] [count=N]"},
    {"cq-overrun", Target::driven_hca, "[count=N]"},
    {"verb-error", Target::driven_hca, "verb=reg_mr errno=ENOMEM [call=N] [count=N]"},
    {"fatal", Target::driven_hca, "", false},
    {"hang", Target::driven_hca, ""},
    {"removal", Target::driven_hca, ""},
    {"pcie-correctable", Target::driven_hca, "", false},
    {"pcie-fatal", Target::driven_hca, "", false},
});
static_assert(kinds.size() == raw(Kind::pcie_fatal) + 1);

std::string usage_of(const KindInfo& kind) {
    constexpr std::array targets{" NODE[:PORT]", " NODE:PORT", " HOST[:PORT]",
                                 " SWITCH",      " HOST",      ""};
    return weft::format("{}{}{}{}", kind.name, targets.at(raw(kind.target)),
                        kind.words.empty() ? "" : " ", kind.words);
}

/// "1%", "0.01" or "1e-2". A bare 1 could mean one in a hundred, so it is refused.
double parse_chance(std::string_view text, double most) {
    double chance = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), chance);
    const std::string_view unit{end, text.end()};
    chance /= unit == "%" ? 100 : 1;
    const bool is_clear = unit == "%" || (unit.empty() && chance < 1);
    const bool is_in_range = chance >= 1e-18 && chance <= most; // false for a NaN
    if (error != std::errc{} || !is_clear || !is_in_range) {
        refuse("this rate is a share, such as 1%, 0.01 or 1e-7, from 1e-18 to {:g}%; not {}",
               most * 100, quote(text));
    }
    return chance;
}

class Reader {
  public:
    Reader(std::span<const std::string> words, const Setting& setting)
        : setting_(setting), topology_(setting.topology), info_(find_kind(words)),
          options_(words.subspan(read_target(words))) {
        std::vector<std::string> text{words.begin(), words.end()};
        // The text must split into the same words, and a description may have spaces.
        if (text.size() > 1 && text[1].find(' ') != std::string::npos) {
            text[1] = fault_.names_a_port ? topology_.name_of(fault_.ports.front())
                                          : topology_.name_of(fault_.nodes.front());
        }
        fault_.text = boost::join(text, " ");
    }

    Fault read() {
        read_own_words();
        if (fault_.kind != Kind::verb_error) { // it concerns no packets
            read_match();
        }
        read_timing();
        options_.finish();
        check();
        return std::move(fault_);
    }

  private:
    const KindInfo& find_kind(std::span<const std::string> words) {
        std::vector<std::string> names;
        for (const KindInfo& kind : kinds) {
            if (!words.empty() && same_letters(kind.name, words.front())) {
                fault_.kind = static_cast<Kind>(names.size());
                return kind;
            }
            names.emplace_back(kind.name);
        }
        refuse("a fault starts with one of {}; not {}", boost::join(names, ", "),
               quote(words.empty() ? "" : words.front()));
    }

    [[noreturn]] void refuse_because(std::string_view cause) const {
        refuse("{}; the form is: {}", cause, usage_of(info_));
    }

    /// Parses the target, if any. Returns how many words the kind and the target take up.
    size_t read_target(std::span<const std::string> words) {
        const bool is_given = words.size() > 1 && words[1].find('=') == std::string::npos;
        if (is_given == (info_.target == Target::none)) {
            refuse_because(is_given ? "it takes no target" : "its target is missing");
        }
        if (is_given) {
            find_target(words[1]);
        } else if (setting_.manager_node) {
            fault_.nodes = {*setting_.manager_node};
        } else {
            refuse("the lab has no subnet manager of its own");
        }
        if (info_.target == Target::hca_port) {
            fault_.ports = {find_end_port(words[1], false)};
            fault_.nodes = {fault_.ports.front().node};
        }
        const bool names_a_port = fault_.names_a_port = !fault_.ports.empty();
        for (const uint32_t node : fault_.nodes) {
            check_target(node, names_a_port);
            for (fabric::PortId end{node, 1};
                 !names_a_port && end.port <= topology_.nodes()[node].ports; ++end.port) {
                if (topology_.cable_at(end) != nullptr) {
                    fault_.ports.push_back(end);
                }
            }
        }
        return is_given ? 2 : 1;
    }

    void find_target(const std::string& text) {
        if (!topology_.names_a_port(text)) {
            fault_.nodes = topology_.find(text);
            return;
        }
        fault_.ports = {topology_.find_port(text)};
        fault_.nodes = {fault_.ports.front().node};
    }

    /// The port that is named, or else the node's first that has a cable.
    [[nodiscard]] fabric::PortId find_end_port(const std::string& text, bool may_be_switch) const {
        fabric::PortId end;
        if (topology_.names_a_port(text)) {
            end = topology_.find_port(text);
        } else {
            end.node = topology_.find(text).front();
            end.port = topology_.first_cabled_port(end.node);
        }
        const Topology::Node& node = topology_.nodes()[end.node];
        if (end.port == 0 || topology_.cable_at(end) == nullptr || topology_.is_ethernet(end) ||
            node.physical_function || (node.is_switch() && !may_be_switch)) {
            refuse_because(
                weft::format("{} is not a physical HCA's cabled InfiniBand port", quote(text)));
        }
        return end;
    }

    [[nodiscard]] bool is_driven(uint32_t node) const {
        return std::ranges::count(setting_.driven, node) != 0;
    }

    void check_is_hca(uint32_t node) const {
        if (topology_.nodes()[node].link.is_plain_nic) {
            refuse("{} is not an HCA", topology_.name_of(node));
        }
    }

    void check_target(uint32_t node, bool names_a_port) const {
        if (info_.target != Target::port_or_node && info_.target != Target::hca_port &&
            names_a_port != (info_.target == Target::port)) {
            refuse_because(names_a_port ? "it takes no port" : "it needs a port");
        }
        if (info_.target == Target::a_switch && !topology_.nodes()[node].is_switch()) {
            refuse_because(topology_.name_of(node) + " is not a switch");
        }
        if (info_.target == Target::driven_hca && !is_driven(node)) {
            refuse_because(topology_.name_of(node) +
                           " is not a host that has a VM, nor a native one");
        }
        if (info_.target == Target::driven_hca && !is_of_pcie(fault_.kind) &&
            fault_.kind != Kind::removal) {
            check_is_hca(node);
        }
    }

    std::string need(std::string_view key) {
        const std::optional<std::string> text = options_.take(key);
        if (!text) {
            refuse_because(weft::format("{}= is missing", key));
        }
        return *text;
    }

    link::Time take_time(std::string_view key, const std::string& otherwise) {
        return parse_time(options_.take(key).value_or(otherwise), key, otherwise == "0");
    }

    void read_own_words() {
        if (info_.words.find("count=") != std::string_view::npos) {
            const auto count = options_.take("count");
            fault_.count = info_.target == Target::driven_hca ? 1 : fault_.count;
            fault_.count = count ? parse_whole(*count, "count", 1, UINT64_MAX) : fault_.count;
        }
        switch (fault_.kind) {
        case Kind::delay:
            fault_.time = parse_time(need("time"), "time");
            [[fallthrough]];
        case Kind::loss:
        case Kind::duplicate:
            fault_.chance = parse_chance(options_.take("rate").value_or("100%"), 1);
            break;
        case Kind::bit_errors:
            fault_.chance = parse_chance(need("rate"), 1e-3);
            break;
        case Kind::slow:
            read_pace(need("rate"));
            break;
        case Kind::flap:
            fault_.time = take_time("down", "1s");
            fault_.up_time = take_time("up", "5s");
            break;
        case Kind::degrade:
            fault_.rates = options_.take_rates(link::Rates::all());
            break;
        case Kind::duplicate_lid:
        case Kind::duplicate_guid:
            fault_.original = find_end_port(need("of"), fault_.kind == Kind::duplicate_lid);
            if (fault_.original.node == fault_.nodes.front()) {
                refuse_because("of= names the node that has the address by right, so another");
            }
            break;
        case Kind::counters:
            fault_.counters = take_counters(options_);
            break;
        case Kind::completion_error:
            fault_.status = parse_status(need("status"));
            fault_.is_of_receives = take_choice("queue", {"send", "receive"}, "send") == 1;
            break;
        case Kind::verb_error:
            fault_.verb = parse_verb(need("verb"));
            fault_.error = parse_errno(need("errno"));
            fault_.nth = parse_whole(options_.take("call").value_or("1"), "call", 1, UINT64_MAX);
            break;
        default:
            break;
        }
    }

    void read_pace(const std::string& text) {
        fault_.bits_per_second = parse_bits_per_second(text).value_or(0);
        if (fault_.bits_per_second == 0) {
            refuse("this rate is bits a second from 1M, such as 500M or 2G; not {}", quote(text));
        }
    }

    size_t take_choice(std::string_view key, const std::vector<std::string>& choices,
                       const std::string& otherwise) {
        const std::string text = options_.take(key).value_or(otherwise);
        const auto found = std::ranges::find(choices, text);
        if (found == choices.end()) {
            refuse("{} is one of {}; not {}", key, boost::join(choices, ", "), quote(text));
        }
        return found - choices.begin();
    }

    void read_match() {
        Match& match = fault_.match;
        const bool is_of_a_receiver = fault_.kind == Kind::stall || fault_.kind == Kind::slow;
        match.direction = static_cast<Direction>(
            1 + take_choice("direction", {"in", "out", "both"}, is_of_a_receiver ? "in" : "both"));
        const auto qp = options_.take("qp");
        const auto opcode = options_.take("opcode");
        const auto vl = options_.take("lane");
        match.is_of_users = qp == "user";
        if (qp && !match.is_of_users) {
            match.qp = parse_whole(*qp, "qp", 0, mask24);
        }
        if (opcode) {
            match.opcodes = parse_opcodes(*opcode);
        }
        if (vl && *vl != "data") {
            const auto number = parse_number<unsigned>(*vl).value_or(link::data_vls);
            if (number >= link::data_vls && number != management_vl) {
                refuse(R"(a lane is from 0 to 7, 15, or "data"; not {})", quote(*vl));
            }
            match.vls = 1U << number;
        } else if (vl || is_of_a_receiver || fault_.kind == Kind::black_hole) {
            match.vls = (1U << link::data_vls) - 1;
        }
        if (!is_of_packets(fault_.kind) && (opcode || vl || (qp && !is_of_work(fault_.kind)))) {
            fault_.after = 1;
        }
    }

    void read_timing() {
        fault_.at = take_time("at", "0");
        if (const auto after = options_.take("after")) {
            fault_.after = std::max(fault_.after, parse_whole(*after, "after", 0, UINT64_MAX));
        }
        if (const auto send =
                fault_.kind != Kind::verb_error ? options_.take("send") : std::nullopt) {
            if (options_.take("after")) {
                refuse("after= counts packets and send= counts requests; give only one");
            }
            fault_.nth = parse_whole(*send, "send", 1, UINT64_MAX);
            fault_.after = 0;
        }
        if (const auto duration = info_.lasts ? options_.take("for") : std::nullopt) {
            fault_.duration = parse_time(*duration, "for");
        }
        if (const auto seed = is_of_packets(fault_.kind) ? options_.take("seed") : std::nullopt) {
            fault_.seed = parse_whole(*seed, "seed", 0, UINT64_MAX);
        }
    }

    void check() const {
        const bool needs_cables = info_.target == Target::port_or_node || fault_.after != 0;
        if (needs_cables &&
            (fault_.ports.empty() || topology_.cable_at(fault_.ports[0]) == nullptr)) {
            refuse("{} has no cable", fault_.ports.empty() ? topology_.name_of(fault_.nodes[0])
                                                           : topology_.name_of(fault_.ports[0]));
        }
        if ((fault_.nth != 0 || fault_.match.is_of_users) && !is_driven(fault_.nodes[0])) {
            refuse(
                "send= and qp=user are about a host's programs, and {} has no VM and is not native",
                topology_.name_of(fault_.nodes[0]));
        }
        if (fault_.nth != 0 || fault_.match.is_of_users) {
            check_is_hca(fault_.nodes[0]);
        }
        if (is_of_pcie(fault_.kind) && !setting_.runs_hosts) {
            refuse("only a VM's own QEMU can raise a PCIe error; give its monitor the command "
                   "\"pcie_aer_inject_error weft-slot1 DLP\"");
        }
        if (fault_.kind == Kind::degrade && fault_.rates == link::Rates::all()) {
            refuse_because("it needs a lower speed or width");
        }
        if (fault_.kind == Kind::flap &&
            std::min(fault_.time, fault_.up_time) < std::chrono::milliseconds{1}) {
            refuse("a flapping link stays down, and up, for 1ms or more");
        }
        if (fault_.kind == Kind::counters && fault_.counters.empty()) {
            refuse_because("it names no counter, such as SymbolErrorCounter=1000");
        }
        for (const CounterValue& each : fault_.counters) {
            if (!std::holds_alternative<link::Counter>(each.counter) &&
                !is_driven(fault_.nodes[0])) {
                refuse("only a host that has a VM, or is native, has an HCA's own counters");
            }
        }
    }

    const Setting& setting_;
    const Topology& topology_;
    Fault fault_;
    const KindInfo& info_;
    Options options_;
};

} // namespace

Fault read_fault(std::span<const std::string> words, const Setting& setting) {
    return Reader{words, setting}.read();
}

std::string rest_of(const Fault& fault, bool is_active, link::Time time, uint64_t hits) {
    std::vector<std::string> keys{"at=", "count="};
    if (is_active) { // its triggers have been met
        keys.insert(keys.end(), {"for=", "after=", "send=", "call="});
    }
    if (is_active && !is_of_packets(fault.kind)) {
        keys.insert(keys.end(), {"opcode=", "lane=", is_of_work(fault.kind) ? "lane=" : "qp="});
    }
    std::vector<std::string> words = split(fault.text, " ");
    std::erase_if(words, [&](const std::string& word) {
        return std::ranges::count(keys, word.substr(0, word.find('=') + 1)) != 0;
    });
    if (is_active ? fault.duration.has_value() : time > link::Time{}) {
        words.push_back(weft::format("{}={}ms", is_active ? "for" : "at",
                                     std::max<int64_t>(time / std::chrono::milliseconds{1}, 1)));
    }
    if (fault.count != UINT64_MAX) {
        words.push_back(weft::format("count={}", fault.count - std::min(hits, fault.count - 1)));
    }
    return boost::join(words, " ");
}

std::string_view name_of(Kind kind) { return kinds.at(raw(kind)).name; }

std::string describe_kinds() {
    std::string text;
    for (const KindInfo& kind : kinds) {
        text += weft::format("  {}\n", usage_of(kind));
    }
    return text;
}

} // namespace weft::faults
