// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Finds GUIDs in partitions.conf that no port has. OpenSM skips such a member without a word.
#include "base/parse.hpp"
#include "diagnosis/examination.hpp"
#include "topology/formats/cursor.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <unordered_set>

namespace weft::telemetry {
namespace {

struct Member {
    std::string partition;
    Guid guid{};
    unsigned line = 0;
};

/// A partition is "NAME=PKEY, FLAGS : MEMBER, MEMBER=full ;", and may take several lines.
std::vector<Member> read_members(std::string_view text) {
    std::vector<Member> members;
    std::string heading;
    bool is_in_members = false;
    for (unsigned number = 1; !text.empty(); ++number) {
        const std::string_view whole = fabric::take_line(text).rest();
        for (std::string_view line = whole.substr(0, whole.find('#')); !line.empty();) {
            const size_t end =
                std::min(line.find_first_of(is_in_members ? ",;" : ":"), line.size());
            const std::string_view item = line.substr(0, end);
            const std::string_view word = fabric::Cursor{item.substr(0, item.find('='))}.word();
            if (!is_in_members) {
                heading += item;
            } else if (const std::optional<uint64_t> guid = whole_number(word)) {
                members.push_back({heading.substr(0, heading.find(',')), Guid{*guid}, number});
            }
            if (end < line.size() && line[end] != ',') {
                is_in_members = !is_in_members;
                heading.resize(is_in_members ? heading.size() : 0);
            }
            line.remove_prefix(std::min(end + 1, line.size()));
        }
    }
    return members;
}

} // namespace

void examine_members(Examination& examination) {
    constexpr size_t most_findings = 20;
    const fabric::Topology& topology = examination.input.topology;
    std::unordered_set<Guid> ports; // a VF's may have been changed, or not be in use yet
    for (const PortReading& port : examination.now.ports) {
        ports.insert(port.guid);
    }
    bool has_spare_vf = false; // which has no port in the reading, and may yet be given any GUID
    for (uint32_t index = 0; const fabric::Topology::Node& node : topology.nodes()) {
        const bool is_unused = examination.now.ports_of(index++).empty();
        has_spare_vf |= is_unused && node.physical_function.has_value();
        for (const management::Address& address : node.identity.addresses) {
            ports.insert(address.guid);
        }
    }
    std::vector<Member> unknown = read_members(examination.input.partitions);
    std::erase_if(unknown, [&](const Member& each) {
        return ports.contains(each.guid) || (has_spare_vf && !topology.owner_of(each.guid));
    });
    for (size_t count = 0; const auto& [partition, guid, line] : unknown) {
        Finding& finding = examination.findings.emplace_back(
            "unknown-member", weft::format("partitions.conf:{}", line),
            weft::format("{} has the member {}, which is no port's GUID",
                         quote(boost::erase_all_copy(partition, " ")), fabric::to_string(guid)));
        if (const std::optional<uint32_t> node = topology.owner_of(guid)) {
            const unsigned port = std::max(topology.first_cabled_port(*node), 1U);
            finding.related = {topology.name_of({*node, port})};
            finding.message += weft::format(
                ", but the node GUID of {}, whose port has {}", topology.name_of(*node),
                fabric::to_string(topology.nodes()[*node].address(port).guid));
        }
        ++count;
        if (count == most_findings && unknown.size() > count) {
            finding.message += weft::format("; nor are {} more", unknown.size() - count);
            return;
        }
    }
}

} // namespace weft::telemetry
