// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "supervisor/participants.hpp"

#include "hosts/patterns.hpp"
#include "supervisor/sa_client.hpp"

#include <set>

namespace weft::lab {
namespace {

/// The SL to each destination. With many of them, one query for all paths is quicker than one each.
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

Participants::Sls ask_for_paths(const SaClients& clients,
                                const std::vector<daemon::ChosenHca>& hcas,
                                const hosts::Peers& peers, PKey pkey) {
    Participants::Sls result;
    std::set<const SaClient*> silent{nullptr};
    for (uint32_t from = 0; from < hcas.size(); ++from) {
        if (hcas[from].is_ethernet || hcas[from].lid == Lid::none) {
            continue;
        }
        std::vector<Lid> destinations;
        for (const uint32_t to : peers[from]) {
            destinations.push_back(hcas[to].lid);
        }
        SaClient* client = clients.of(hcas[from].port);
        const auto sls = !silent.contains(client)
                             ? sls_towards(*client, hcas[from].lid, destinations, pkey, hcas.size())
                             : std::nullopt;
        if (!sls) {
            result.are_known = false;
            silent.insert(client);
        }
        for (size_t at = 0; sls && at < sls->size(); ++at) {
            if ((*sls)[at] != 0) {
                result.of_paths.paths.push_back({from, peers[from][at], (*sls)[at]});
            }
        }
    }
    return result;
}

} // namespace

Task<Participants> Participants::choose(Call& call, daemon::ChooseHcas request) {
    Participants chosen{co_await call.lab.fabric.ask(request)};
    for (size_t place = 0; place < request.names.size() && !hosts::uses_every_hca(request.pattern);
         ++place) {
        if (chosen.hcas[place].name == request.names[place] + "/1") {
            call.say(hosts::note_on_first_hca(request.names[place]));
        }
    }
    co_return chosen;
}

std::vector<uint32_t> Participants::indexes() const {
    std::vector<uint32_t> all(hcas.size());
    std::ranges::transform(hcas, all.begin(),
                           [](const daemon::ChosenHca& each) { return each.port.node; });
    return all;
}

Task<Participants::Sls> Participants::find_sls(Supervisor& lab, std::optional<uint8_t> given,
                                               hosts::Peers peers, PKey pkey) const {
    if (given >= fabric::sl_count || partition_of(pkey) == 0) {
        refuse("an SL is from 0 to 15, and a P_Key has a partition from 1 to 0x7fff");
    }
    if (given) {
        co_return Sls{{.usual = *given}};
    }
    auto work = [folder = lab.folder, subnets = co_await lab.fabric.ask(daemon::GetSubnets{}),
                 all = hcas, peers = std::move(peers),
                 pkey] { return ask_for_paths({folder, subnets}, all, peers, pkey); };
    co_return co_await lab.loop.offload(std::move(work));
}

} // namespace weft::lab
