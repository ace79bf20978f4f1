// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "faults/drill.hpp"

#include "base/refusal.hpp"
#include "topology/parse.hpp"

namespace weft::faults {

using fabric::PortId;

Drill::Terms Drill::read_terms(std::span<const std::string> words) {
    constexpr unsigned most = 8;
    fabric::Options options{words.subspan(1)};
    Terms terms{options.take_count("count", 1, most)};
    const std::optional<std::string> seed = options.take("seed");
    terms.seed = seed ? parse_whole(*seed, "seed", 0, UINT64_MAX) : std::random_device{}();
    options.finish();
    return terms;
}

/// Notes where faults may be, and which HCAs may send.
void Drill::survey(const telemetry::Reading& reading) {
    const auto is_inside = [&](PortId end) {
        const fabric::Topology::Node& node = topology_.nodes()[end.node];
        return node.is_aggregation_node() || (node.physical_function && !node.is_switch()) ||
               (node.physical_function && end.port != 1);
    };
    for (const telemetry::PortReading& port : reading.ports) {
        const telemetry::PortReading* peer = reading.find(port.peer);
        if (port.has_manager) {
            spared_.insert(
                {port.end.node, reading.is_on_switch(port.end) ? port.end.node : port.peer.node});
        }
        if (peer == nullptr || port.state != link::PortState::active || is_inside(port.end) ||
            is_inside(port.peer)) {
            continue;
        }
        const bool is_of_manager = (port.has_manager && !reading.is_on_switch(port.end)) ||
                                   (peer->has_manager && !reading.is_on_switch(port.peer));
        if (port.end < port.peer && !is_of_manager) {
            cables_.push_back(port.end);
        }
        if (topology_.nodes()[port.end.node].is_adapter() && !port.is_ethernet && !is_of_manager) {
            hosts_.push_back(port.end);
            if (!terms_.driven.contains(port.end.node) &&
                port.end.port == topology_.first_cabled_port(port.end.node) &&
                std::ranges::count(port.pkeys, PKey::full_default) != 0) {
                senders_.push_back(port.end);
            }
        }
    }
}

Drill::Drill(const fabric::Topology& topology, const telemetry::Reading& reading,
             const Terms& terms)
    : topology_(topology), terms_(terms), dice_(terms.seed) {
    survey(reading);
    std::ranges::shuffle(cables_, dice_);
    std::ranges::shuffle(hosts_, dice_);

    using enum Kind;
    constexpr std::array choices{link_down,   flap,          degrade,        delay,
                                 bit_errors,  loss,          black_hole,     stall,
                                 dead_switch, duplicate_lid, duplicate_guid, dead_manager};
    constexpr unsigned most_tries = 200;
    for (unsigned chosen = 0, tries = 0; chosen < terms.count;) {
        if (++tries > most_tries) {
            refuse("this lab has too few Active links for {} random faults", terms.count);
        }
        chosen += choose(any_of(choices)) ? 1 : 0;
    }
    // These two kinds go last of all, since they stop the manager's work.
    std::ranges::stable_sort(last, {}, [](const std::string& words) {
        return std::pair{words.starts_with("dead-sm"), words.starts_with("duplicate-guid")};
    });
    form_ring();
}

void Drill::take(PortId end) { used_.insert({end, topology_.peer_of(end).value_or(end)}); }

std::optional<PortId> Drill::take_cable(const Ports& among) {
    const auto found =
        std::ranges::find_if(among, [&](PortId end) { return !used_.contains(end); });
    if (found == among.end()) {
        return std::nullopt;
    }
    take(*found);
    return *found;
}

bool Drill::choose(Kind kind) {
    using enum Kind;
    const auto idle =
        std::ranges::count_if(senders_, [&](PortId end) { return !used_.contains(end); });
    if (kind == dead_switch) {
        return on_ways_.empty() && choose_dead_switch();
    }
    if (is_of_addresses(kind)) {
        return choose_duplicate(kind);
    }
    if (kind == dead_manager) {
        return std::exchange(terms_.may_kill_manager, false) &&
               (last.emplace_back("dead-sm"), true);
    }
    if (is_of_packets(kind) && kind != delay) {
        // The faults that are still to be chosen may each take two hosts.
        return idle >= 2 * int64_t{terms_.count} && (on_ways_.push_back(kind), true);
    }
    const std::optional<PortId> end = take_cable(cables_);
    if (!end) {
        return false;
    }
    const link::Rates rate = topology_.rate_of(*topology_.cable_at(*end));
    std::string words = weft::format("{} {}", name_of(kind), topology_.name_of(*end));
    if (kind == degrade) {
        const bool slows =
            rate.speeds != link::sdr && (rate.widths == link::x1 || dice_() % 2 == 0);
        const auto slower = std::bit_floor(unsigned{rate.speeds} - 1U);
        const link::Rates less{.speeds = static_cast<uint16_t>(slower == link::fdr10 ? 4 : slower)};
        words += slows ? weft::format(" speed={}", less.fastest().name) : " width=1x";
    } else if (kind == delay) {
        words += weft::format(" time={}us", any_of(std::array{50, 200, 1000}));
    } else if (kind == flap) {
        words += " down=500ms up=1200ms";
    }
    if ((kind == delay && topology_.is_ethernet(*end)) ||
        (kind == degrade && rate == link::Rates{link::x1, link::sdr})) {
        return false;
    }
    (kind == flap ? last : first).push_back(words);
    return true;
}

bool Drill::choose_dead_switch() {
    if (cables_.empty()) {
        return false;
    }
    const PortId end = any_of(cables_);
    const uint32_t node = dice_() % 2 == 0 ? end.node : topology_.peer_of(end).value_or(end).node;
    const auto links = topology_.links_of(node);
    if (!topology_.nodes()[node].is_switch() || topology_.nodes()[node].physical_function ||
        spared_.contains(node) || links.size() < 2 ||
        std::ranges::any_of(links, [&](const auto& each) { return used_.contains(each.first); })) {
        return false;
    }
    for (const auto& [own, peer] : links) {
        take(own);
    }
    first.push_back("dead-switch " + topology_.name_of(node));
    return true;
}

bool Drill::choose_duplicate(Kind kind) {
    const std::optional<PortId> copy = take_cable(hosts_);
    const std::optional<PortId> original = take_cable(hosts_);
    if (!copy || !original || copy->node == original->node) {
        return false;
    }
    last.push_back(weft::format("{} {} of={}", name_of(kind), topology_.name_of(*copy),
                                topology_.name_of(*original)));
    return true;
}

void Drill::form_ring() {
    std::ranges::shuffle(senders_, dice_);
    for (const PortId end : on_ways_.empty() ? Ports{} : senders_) {
        if (!used_.contains(end)) {
            ring.push_back(end.node);
        }
    }
}

std::optional<std::string> Drill::place_on(const Way& way) {
    const Kind kind = on_ways_.back();
    Ports free;
    std::ranges::copy_if(way, std::back_inserter(free), [&](PortId end) {
        const fabric::Topology::Node& node = topology_.nodes()[end.node];
        return !used_.contains(end) && !node.physical_function &&
               (kind != Kind::stall || !node.is_switch());
    });
    if (free.empty() ||
        std::ranges::any_of(way, [&](PortId end) { return blocked_.contains(end); })) {
        return std::nullopt;
    }
    const PortId end = any_of(free);
    blocked_.insert({end, topology_.peer_of(end).value_or(end)});
    std::ranges::for_each(way, std::bind_front(&Drill::take, this));
    on_ways_.pop_back();
    const char* rate = kind == Kind::loss ? " rate=40%" : "";
    return weft::format("{} {}{} direction=in lane=data", name_of(kind), topology_.name_of(end),
                        kind == Kind::bit_errors ? " rate=2e-5" : rate);
}

bool is_placed_by(const Fault& fault, const fabric::Topology& topology, const std::string& answer) {
    if (!topology.has(answer) && (same_letters(answer, "sm") || same_letters(answer, "opensm"))) {
        return fault.kind == Kind::dead_manager;
    }
    const auto is_switch = [&](uint32_t node) { return topology.nodes()[node].is_switch(); };
    const bool is_of_switch = !fault.names_a_port && is_switch(fault.nodes.front());
    std::vector<PortId> ends = is_of_switch ? std::vector<PortId>{} : fault.ports;
    if (is_of_addresses(fault.kind) && !is_switch(fault.original.node)) {
        ends.push_back(fault.original);
    }
    for (size_t index = 0, count = ends.size(); index < count; ++index) {
        ends.push_back(topology.peer_of(ends[index]).value_or(ends[index]));
    }
    if (topology.names_a_port(answer)) {
        return std::ranges::count(ends, topology.find_port(answer)) != 0;
    }
    return std::ranges::any_of(topology.find(answer), [&](uint32_t node) {
        return is_switch(node) ? is_of_switch && node == fault.nodes.front()
                               : std::ranges::count(ends, node, &PortId::node) != 0;
    });
}

} // namespace weft::faults
