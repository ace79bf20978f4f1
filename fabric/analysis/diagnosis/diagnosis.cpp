// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "diagnosis/examination.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/pending/disjoint_sets.hpp>
#include <set>

namespace weft::telemetry {
namespace {

/// Connected components, over the links that `joins` accepts. A switch connects its own ports to
/// each other; an HCA does not.
template <class Joins> Parts find_parts(const Examination& examination, Joins joins) {
    const Reading& reading = examination.now;
    boost::disjoint_sets_with_storage<> sets{reading.ports.size()};
    for (size_t position = 0; const PortReading& port : reading.ports) {
        if (joins(port)) {
            sets.union_set(position, examination.position_of(examination.peer_of(port)));
        }
        if (reading.is_on_switch(port.end) && position != 0 &&
            reading.ports[position - 1].end.node == port.end.node) {
            sets.union_set(position, position - 1);
        }
        ++position;
    }
    Parts parts;
    for (size_t position = 0; position < reading.ports.size(); ++position) {
        parts.push_back(sets.find_set(position));
    }
    return parts;
}

void examine_credit_loop(Examination& examination) {
    const std::vector<std::string>& vls = examination.input.credit_loop;
    if (vls.empty()) {
        return;
    }
    const auto port_in = [](const std::string& vl) { return vl.substr(0, vl.find(' ')); };
    Finding finding{"credit-loop", port_in(vls.front())};
    std::ranges::transform(std::span{vls}.subspan(1), std::back_inserter(finding.related), port_in);
    finding.message = weft::format(
        "the routes let each of these lanes wait for the next, so load can deadlock them{}: {}",
        examination.input.routes.has_sls()
            ? ""
            : ", unless service levels that no manager now tells of keep them apart",
        boost::join(vls, ", "));
    examination.findings.push_back(std::move(finding));
}

} // namespace

Examination::Examination(const DiagnosisInput& given)
    : input(given), now(given.after), changes(changes_between(given.before, given.after)),
      cabled(find_parts(*this, [](const PortReading&) { return true; })),
      joined(find_parts(*this, [](const PortReading& port) { return port.is_up(); })) {}

bool Examination::is_dead(uint32_t node) const {
    const std::span<const PortReading> ports = now.ports_of(node);
    return now.nodes[node].is_switch() && ports.size() > 1 &&
           (!ports.front().has_manager || ports.front().manager_lid == Lid::none) &&
           std::ranges::none_of(ports, [this](const PortReading& port) {
               return port.is_up() || transitions(change_of(peer_of(port))) > 1;
           });
}

uint64_t transitions(const Change& change) {
    const uint64_t downs = change.growth(&link::Counters::link_downs);
    const uint64_t ups = downs + (change.after.is_up() ? 1 : 0);
    return downs + (change.before.is_up() && ups != 0 ? ups - 1 : ups);
}

Findings diagnose(const DiagnosisInput& input) {
    Examination examination{input};
    for (const auto examine :
         {examine_links, examine_addresses, examine_cabling, examine_managers, examine_partitions,
          examine_members, examine_credit_loop, examine_reach, examine_losses, examine_weights,
          examine_congestion, examine_other_discards, examine_history, advise}) {
        examine(examination);
    }
    return std::move(examination.findings);
}

std::vector<std::string> find_unchecked(const DiagnosisInput& input) {
    if (input.is_saved) {
        std::vector<std::string> unchecked = input.gaps;
        unchecked.emplace_back(
            "subnet managers, routes, partitions, lanes, delays, duplicate GUIDs, "
            "black holes and congestion, which saved counters do not show");
        return unchecked;
    }
    // The SMPs of sweeps and of the diagnosis itself prove little, so a link must carry 16 KiB.
    constexpr uint64_t least_words = 4096;
    std::set<PortId> cables;
    std::set<PortId> busy;
    for (const Change& change : changes_between(input.before, input.after)) {
        const PortReading& port = change.after;
        if (port.is_up()) {
            cables.insert(std::min(port.end, port.peer));
        }
        if (port.is_up() && change.growth(&link::Counters::transmit_words) >= least_words) {
            busy.insert(std::min(port.end, port.peer));
        }
    }
    std::vector<std::string> unchecked;
    if (busy.size() != cables.size()) {
        unchecked.push_back(weft::format(
            "whether {} of the {} links that are up lose or damage data, since they carried little "
            "or none; \"weft traffic start permutation\" gives them some",
            cables.size() - busy.size(), cables.size()));
    }
    if (input.credit_loop.empty() && input.routes.lacks_sls()) {
        unchecked.emplace_back("the lanes of the paths whose service levels no manager tells");
    }
    if (std::ranges::any_of(input.after.ports, &PortReading::is_ethernet)) {
        unchecked.emplace_back("Ethernet's routes, and whether its pauses can deadlock");
    }
    if (std::ranges::count(input.after.nodes, fabric::NodeKind::router, &fabric::NodeInfo::type) !=
        0) {
        unchecked.emplace_back("the ways from one subnet to another");
    }
    return unchecked;
}

bool may_be_flapping(const Reading& reading) {
    return std::ranges::any_of(reading.ports, [](const PortReading& port) {
        return !port.is_up() || port.counters.link_downs != 0;
    });
}

} // namespace weft::telemetry
