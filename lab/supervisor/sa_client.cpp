// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/sa_client.hpp"

#include "hosts/rmpp.hpp"
#include "wire/path_record.hpp"

namespace weft::lab {
namespace {

using wire::Mad;
using wire::PathRecord;

/// On a large fabric, OpenSM may route for this long, and answers no query meanwhile.
constexpr std::chrono::seconds sa_timeout{30};

/// Empty if the reply says that there is no such path.
std::vector<PathRecord> path_records_in(std::span<const std::byte> reply) {
    std::vector<PathRecord> paths;
    const Mad first = hosts::first_mad(reply);
    if (reply.size() < Mad::record_offset || first.get(Mad::status) != wire::MadStatus::ok) {
        return paths;
    }
    for (auto records = reply.subspan(Mad::record_offset); records.size() >= PathRecord::size;
         records = records.subspan(PathRecord::size)) {
        std::ranges::copy(records.first(PathRecord::size), paths.emplace_back().bytes().begin());
    }
    return paths;
}

} // namespace

SaClient::SaClient(const LabFolder& lab, fabric::PortId asking_port)
    : port_(lab, asking_port.node, asking_port.port, wire::MadClass::administration),
      manager_lid_(port_.read_lid("sm_lid")) {}

std::span<const std::byte> SaClient::ask(const Query& query, std::chrono::milliseconds timeout) {
    PathRecord wanted;
    wanted.set(PathRecord::slid, query.source);
    wanted.set(PathRecord::dlid, query.destination.value_or(Lid::none));
    wanted.set(PathRecord::pkey, query.pkey ? as_full(*query.pkey) : PKey{});
    const Mad mad =
        Mad::sa_request(query.destination ? wire::Method::get : wire::Method::get_table,
                        wire::SaAttribute::path_record, wanted,
                        PathRecord::by_slid | (query.destination ? PathRecord::by_dlid : 0) |
                            (query.pkey ? PathRecord::by_pkey : 0));
    return port_.exchange(mad, manager_lid_, timeout);
}

bool SaClient::answers(std::chrono::milliseconds timeout) {
    return !ask({manager_lid_, manager_lid_}, timeout).empty();
}

std::optional<std::vector<uint8_t>> SaClient::sls_from(Lid source, std::optional<PKey> pkey) {
    const std::span<const std::byte> reply = ask({.source = source, .pkey = pkey}, sa_timeout);
    if (reply.empty()) {
        return std::nullopt;
    }
    std::vector<uint8_t> sls(1);
    for (const PathRecord& path : path_records_in(reply)) {
        const size_t lid = raw(path.get(PathRecord::dlid));
        sls.resize(std::max(sls.size(), lid + 1));
        sls[lid] = path.get(PathRecord::sl);
    }
    return sls;
}

std::optional<uint8_t> SaClient::sl_of(Lid source, Lid destination, PKey pkey) {
    const std::span<const std::byte> reply = ask({source, destination, pkey}, sa_timeout);
    if (reply.empty()) {
        return std::nullopt;
    }
    const std::vector<PathRecord> paths = path_records_in(reply);
    return paths.empty() ? 0 : paths.front().get(PathRecord::sl);
}

SaClients::SaClients(const LabFolder& lab, const std::vector<daemon::Subnet>& subnets) {
    for (const daemon::Subnet& subnet : subnets) {
        SaClient& client = clients_.emplace_back(lab, subnet.asking_port);
        for (const fabric::PortId member : subnet.members) {
            by_port_.try_emplace(member, &client);
        }
    }
}

telemetry::SubnetManager ask_manager(const LabFolder& lab, fabric::PortId port) {
    return ask_manager(lab, port,
                       MadPort{lab, port.node, port.port, wire::MadClass::subnet}.read_lid("lid"),
                       port);
}

telemetry::SubnetManager ask_manager(const LabFolder& lab, fabric::PortId port, Lid lid,
                                     fabric::PortId from) {
    using telemetry::SubnetManager;
    using wire::SmInfo;
    MadPort own{lab, from.node, from.port, wire::MadClass::subnet};
    if (lid == Lid::none) {
        return {port, SubnetManager::discovering};
    }
    Mad request;
    request.set(Mad::method, wire::Method::get);
    request.set(Mad::sm_attribute, wire::SmAttribute::sm_info);
    const std::span<const std::byte> reply = own.exchange(request, lid, std::chrono::seconds{5});
    if (reply.empty() || hosts::first_mad(reply).get(Mad::status) != wire::MadStatus::ok) {
        return {port};
    }
    const auto info = hosts::first_mad(reply).attribute<SmInfo>();
    return {port, SubnetManager::State(info.get(SmInfo::state) % 4), info.get(SmInfo::priority)};
}

SaClient* SaClients::of(fabric::PortId host_port) const {
    const auto found = by_port_.find(host_port);
    return found == by_port_.end() ? nullptr : found->second;
}

} // namespace weft::lab
