// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/subnet_agent.hpp"

#include "management/port_info.hpp"

#include <ranges>

namespace weft::management {
namespace {

using namespace wire;

MadStatus node_description(Node& node, Request request) {
    if (request.is_set()) {
        return MadStatus::unsupported;
    }
    const auto out = request.mad.smp_data();
    const std::string_view text =
        std::string_view{node.identity().description}.substr(0, out.size());
    std::ranges::fill(out, std::byte{0});
    std::ranges::copy(as_bytes(std::span{text}), out.begin());
    return MadStatus::ok;
}

MadStatus node_info(Node& node, Request request) {
    if (request.is_set()) {
        return MadStatus::unsupported;
    }
    const Identity& identity = node.identity();
    NodeInfo info;
    info.set(NodeInfo::base_version, 1);
    info.set(NodeInfo::class_version, 1);
    info.set(NodeInfo::type, node.type());
    info.set(NodeInfo::ports, node.port_count());
    info.set(NodeInfo::system_guid, identity.system_guid);
    info.set(NodeInfo::node_guid, identity.guid);
    info.set(NodeInfo::port_guid, node.end_port(request.arrival).guids[0]);
    info.set(NodeInfo::partition_cap, EndPort::pkey_capacity);
    info.set(NodeInfo::device_id, identity.device_id);
    info.set(NodeInfo::local_port, request.arrival);
    info.set(NodeInfo::vendor_id, identity.vendor_id);
    request.mad.set_attribute(info);
    return MadStatus::ok;
}

/// Gets or sets a table that is one block long. Its first `fixed` entries cannot be changed.
template <class Entry>
MadStatus end_port_table(Node& node, Request request, uint32_t block,
                         std::span<Entry, Mad::entries<Entry>> table, size_t fixed, Change change) {
    if (block != 0) {
        return MadStatus::invalid_field;
    }
    bool changed = false;
    for (size_t index = 0; index < table.size(); ++index) {
        if (request.is_set() && index >= fixed) {
            const auto entry = request.mad.entry<Entry>(index);
            changed |= std::exchange(table[index], entry) != entry;
        }
        request.mad.set_entry(index, table[index]);
    }
    if (changed) {
        node.changed(request.arrival, change);
    }
    return MadStatus::ok;
}

MadStatus guid_info(Node& node, Request request) {
    return end_port_table<Guid>(node, request, request.modifier(),
                                node.end_port(request.arrival).guids, 1, Change::gids);
}

/// On a switch, the modifier's upper half is the port number. An HCA ignores it, and answers for
/// the port that the SMP arrived at.
MadStatus pkey_table(Node& node, Request request) {
    if (node.is_switch() && request.modifier() >> 16 != 0) { // an external port's table
        return node.own_attribute(request);
    }
    return end_port_table<PKey>(node, request, request.modifier() & 0xffff,
                                node.end_port(request.arrival).pkeys, 0, Change::pkeys);
}

/// An HCA has a table for each port. A switch has one for each pair of ports, and a set may be for
/// all inputs or all outputs, whose number is then ignored.
MadStatus sl_to_vl_table(Node& node, Request request) {
    const uint32_t modifier = node.is_switch() ? request.modifier() : request.arrival;
    const bool all_outputs = request.is_set() && (modifier >> 16 & 1) != 0;
    const bool all_inputs = request.is_set() && (modifier >> 17 & 1) != 0;
    const unsigned output = all_outputs ? 1 : modifier & 0xff;
    const unsigned input = all_inputs ? 0 : modifier >> 8 & 0xff;
    if (std::max(input, output) > node.port_count()) {
        return MadStatus::invalid_field;
    }
    const auto ports = [&](bool all, unsigned one) {
        return std::views::iota(all ? 0 : one, (all ? node.port_count() : one) + 1);
    };
    if (request.is_set()) {
        for (const unsigned to : ports(all_outputs, output)) {
            for (const unsigned from : ports(all_inputs, input)) {
                node.port(to).set_sl_to_vl(from, request.mad.entry<link::SlToVl>(0));
            }
        }
    }
    request.mad.set_entry(0, node.port(output).sl_to_vl(input));
    return MadStatus::ok;
}

MadStatus vl_arbitration_table(Node& node, Request request) {
    using link::Arbiter;
    constexpr unsigned low_block = 1;
    constexpr unsigned high_block = 3;
    const unsigned block = request.modifier() >> 16;
    const unsigned number = node.is_switch() ? request.modifier() & 0xffff : request.arrival;
    // A switch's port 0 has no VLs to arbitrate among, and says so in PortInfo.
    if (!node.has_port(number) || (block != low_block && block != high_block)) {
        return MadStatus::invalid_field;
    }
    Arbiter& arbiter = node.port(number).arbiter;
    const Arbiter::Priority priority = block == high_block ? Arbiter::high : Arbiter::low;
    if (request.is_set()) {
        Arbiter::Entries entries;
        for (size_t at = 0; Arbiter::Entry& entry : entries) {
            entry.vl = request.mad.entry<uint8_t>(at++) & 15;
            entry.weight = request.mad.entry<uint8_t>(at++);
        }
        arbiter.program(priority, entries);
    }
    std::ranges::fill(request.mad.smp_data(), std::byte{0});
    for (size_t at = 0; const Arbiter::Entry& entry : arbiter.entries(priority)) {
        request.mad.set_entry(at++, entry.vl);
        request.mad.set_entry(at++, entry.weight);
    }
    return MadStatus::ok;
}

using Handler = MadStatus (*)(Node&, Request);

constexpr std::array<std::pair<SmAttribute, Handler>, 8> handlers{{
    {SmAttribute::node_description, node_description},
    {SmAttribute::node_info, node_info},
    {SmAttribute::guid_info, guid_info},
    {SmAttribute::port_info, port_info},
    {SmAttribute::pkey_table, pkey_table},
    {SmAttribute::sl_to_vl_table, sl_to_vl_table},
    {SmAttribute::vl_arbitration_table, vl_arbitration_table},
    {SmAttribute::fdr10_port_info, fdr10_port_info},
}};

} // namespace

bool mkey_admits(Node& node, Request request) {
    EndPort& end = node.end_port(request.arrival);
    const link::Time now = node.scheduler().now();
    // A manager that lets a lease run out is presumed dead, and its successor may read the key.
    if (end.mkey_lease_ends && now >= *end.mkey_lease_ends) {
        end.mkey_protection = 0;
        end.mkey_lease_ends.reset();
    }
    if (end.mkey == 0 || request.mad.get(Mad::mkey) == end.mkey) {
        end.mkey_lease_ends.reset();
        return true;
    }
    if (request.mad.get(Mad::method) == Method::get && end.mkey_protection < 2) {
        return true;
    }
    node.traps().bad_mkey(request);
    if (end.mkey_lease != 0 && !end.mkey_lease_ends) {
        end.mkey_lease_ends = now + std::chrono::seconds{end.mkey_lease};
    }
    return false;
}

MadStatus subnet_agent(Node& node, Request request, bool guard_mkey) {
    const SmAttribute attribute = request.mad.get(Mad::sm_attribute);
    const EndPort& end = node.end_port(request.arrival);
    const bool hide_mkey = guard_mkey && attribute == SmAttribute::port_info && end.mkey != 0 &&
                           end.mkey_protection != 0 && request.mad.get(Mad::mkey) != end.mkey;

    const auto* handler =
        std::ranges::find(handlers, attribute, &decltype(handlers)::value_type::first);
    const MadStatus status =
        handler == handlers.end() ? node.own_attribute(request) : handler->second(node, request);
    if (hide_mkey) {
        auto info = request.mad.attribute<PortInfo>();
        info.set(PortInfo::mkey, 0);
        request.mad.set_attribute(info);
    }
    return status;
}

} // namespace weft::management
