// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/host.hpp"

namespace weft::kernel {

Host::Hca::Hca(Host& host, hca::Adapter& adapter, std::span<weft_doorbell_page> doorbell_pages,
               unsigned context_step, hosts::MadLayers& layers)
    : device(adapter, doorbell_pages, context_step),
      cm(device, ports, std::bind_front(&Host::welcome, &host)) {
    for (unsigned number = 1; number <= adapter.port_count(); ++number) {
        ports.emplace_back(device, number, cm, layers);
    }
    device.start();
}

Port* Host::find_port(const std::function<bool(const Port&)>& is_wanted) {
    for (Hca& hca : hcas) {
        const auto found = std::ranges::find_if(hca.ports, is_wanted);
        if (hca.device.is_present() && found != hca.ports.end()) {
            return &*found;
        }
    }
    return nullptr;
}

bool Host::is_listening(uint16_t port) const {
    return std::ranges::any_of(bindings, [port](const auto& each) {
        return static_cast<uint16_t>(each.first) == port && each.second->is_listening();
    });
}

ConnectionManager::Welcome Host::welcome(const std::shared_ptr<Connection>& request,
                                         uint64_t service_id,
                                         const Connection::Offer& offer) const {
    using enum ConnectionManager::Welcome;
    const auto header = wire::cm::IpHeader::read(offer.private_data);
    const auto [first, last] = bindings.equal_range(static_cast<uint32_t>(service_id));
    const auto listener = std::find_if(
        first, last, [&](const auto& each) { return each.second->listens_for(*request, header); });
    if (listener == last || service_id > UINT32_MAX) {
        return no_service;
    }
    if (!listener->second->user->has_room()) {
        return busy;
    }
    listener->second->take(request, service_id, offer);
    return taken;
}

} // namespace weft::kernel
