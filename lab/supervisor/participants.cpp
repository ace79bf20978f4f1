// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/participants.hpp"

#include "api/requests.hpp"
#include "hosts/patterns.hpp"
#include "supervisor/sa_client.hpp"

#include <set>

namespace weft::lab {
namespace {

/// For each destination. One question for all paths is quicker than many for one each.
std::optional<std::vector<uint8_t>> sls_towards(SaClient& client, Lid source,
                                                const std::vector<Lid>& destinations, PKey pkey,
                                                size_t hosts) {
    constexpr size_t records_for_a_question = 16;
    const bool asks_for_all =
        destinations.size() > std::max<size_t>(hosts / records_for_a_question, 4);
    const auto all = asks_for_all ? client.sls_from(source, pkey) : std::vector<uint8_t>{};
    if (!all) {
        return std::nullopt;
    }
    std::vector<uint8_t> sls;
    for (const Lid lid : destinations) {
        const uint8_t listed = raw(lid) < all->size() ? (*all)[raw(lid)] : 0;
        const std::optional<uint8_t> sl = asks_for_all ? listed : client.sl_of(source, lid, pkey);
        if (!sl) {
            return std::nullopt;
        }
        sls.push_back(*sl);
    }
    return sls;
}

} // namespace

Participants::Participants(const Lab& lab, const std::string& pattern, const Arguments& names,
                           bool adds_all)
    : lab_(lab), hosts_(ask_fabric(lab, {{"command", "choose hosts"},
                                         {"pattern", pattern},
                                         {"names", names},
                                         {"adds_all", adds_all}})["hosts"]) {
    for (size_t place = 0; const nlohmann::json& host : hosts_) {
        const std::string name = host["name"];
        if (!software::uses_every_hca(pattern) && place < names.size() &&
            name == names[place] + "/1") {
            notes_.push_back(std::format("{0} stands for its first HCA; name another as in {0}/2",
                                         names[place]));
        }
        ++place;
    }
}

std::vector<uint32_t> Participants::indexes() const {
    std::vector<uint32_t> all;
    for (const nlohmann::json& host : hosts_) {
        all.push_back(host["index"]);
    }
    return all;
}

Participants::Sls Participants::ask_for_sls(const software::Peers& peers, PKey pkey) const {
    Sls result{posix::memory_file("levels")};
    const SaClients clients{lab_};
    std::set<const SaClient*> silent{nullptr};
    std::vector<Lid> lids;
    for (const nlohmann::json& host : hosts_) {
        lids.push_back(Lid{host["lid"].get<uint16_t>()});
    }
    for (uint32_t from = 0; from < size(); ++from) {
        const nlohmann::json& host = hosts_[from];
        if (host["is_ethernet"] == true || lids[from] == Lid::none) {
            continue;
        }
        std::vector<Lid> destinations;
        for (const uint32_t to : peers[from]) {
            destinations.push_back(lids[to]);
        }
        SaClient* client = clients.of({host["index"], host["port"]});
        const auto sls = !silent.contains(client)
                             ? sls_towards(*client, lids[from], destinations, pkey, size())
                             : std::nullopt;
        if (!sls) {
            result.are_known = false;
            silent.insert(client);
        }
        std::vector<software::PathSls::Path> paths;
        for (size_t at = 0; sls && at < sls->size(); ++at) {
            if ((*sls)[at] != 0) {
                paths.push_back({from, peers[from][at], (*sls)[at]});
            }
        }
        posix::append_records(result.file, paths);
    }
    return result;
}

} // namespace weft::lab
