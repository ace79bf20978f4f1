// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// An ID's addresses: binding, and the two steps from a peer's address to a path.
#include "hca/addresses.hpp"
#include "kernel/host.hpp"

namespace weft::kernel {

using wire::PathRecord;

void CmId::attach(Port& port, Gid own) {
    require(port.device.is_present(), ENODEV);
    if (route_.port == nullptr) {
        port.device.add(*this);
    }
    route_.port = &port;
    route_.path.set(PathRecord::sgid, port.ethernet && port.index_of(own) ? own : port.gid(0));
    route_.path.set(PathRecord::pkey, port.ip_partition());
}

void CmId::attach_by(const SocketAddress& address) {
    Port* port = host_.find_port([&](const Port& each) {
        return address.family == AF_IB ? each.index_of(address.host).has_value()
                                       : each.interface().has_address(address.host);
    });
    if (port == nullptr) {
        const auto route = address.family != AF_IB ? host_.route(address.host, 0) : std::nullopt;
        fail(route && route->kind != IpStack::Route::local ? EADDRNOTAVAIL : ENODEV);
    }
    attach(*port, address.host);
    if (address.family == AF_IB && partition_of(address.pkey) != 0) {
        route_.path.set(PathRecord::pkey, address.pkey);
    }
}

/// An AF_IB address may name its port space in its service ID, or leave that to the ID.
uint32_t CmId::choose_space(SocketAddress& address) const {
    if (address.family != AF_IB) {
        return space_;
    }
    const uint64_t mask = address.service_mask & ~uint64_t{UINT16_MAX};
    for (const uint64_t space : {RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP}) {
        if ((space_ == RDMA_PS_IB || space_ == space) &&
            (address.service_id & mask) == (space << 16 & mask)) {
            return space;
        }
    }
    fail(EPROTONOSUPPORT);
}

bool CmId::may_have(uint32_t service, const SocketAddress& address) const {
    const auto [first, last] = host_.bindings.equal_range(service);
    return std::all_of(first, last, [&](const auto& each) {
        const CmId& other = *each.second;
        const bool are_apart =
            other.source_.family != address.family
                ? one_family_only.value_or(address.family == AF_INET) &&
                      other.one_family_only.value_or(other.source_.family == AF_INET)
                : other.source_.host != address.host && !other.source_.is_any() &&
                      !address.is_any();
        return &other == this || are_apart || (reuses_address && other.reuses_address);
    });
}

void CmId::bind(SocketAddress address) {
    constexpr uint32_t first_ephemeral = 32768;
    constexpr uint32_t ephemeral_ports = 28232;
    require(state_ == State::idle);
    const uint32_t space = choose_space(address) << 16;
    uint32_t service = space | address.port();
    for (uint32_t tries = 0;
         address.port() == 0 && (tries == 0 || host_.bindings.contains(service)); ++tries) {
        require(tries < ephemeral_ports, EADDRNOTAVAIL);
        service = space | (first_ephemeral + (host_.ephemeral_ports_given++ % ephemeral_ports));
    }
    require(may_have(service, address), EADDRINUSE);
    if (!address.is_any()) {
        attach_by(address);
    }
    source_ = address;
    source_.service_id = service;
    source_.service_mask = UINT64_MAX;
    service_ = service;
    host_.bindings.emplace(service, this);
    state_ = State::bound;
}

/// A listener shares its port with nobody, even if it has asked to reuse it.
void CmId::listen() {
    if (state_ == State::idle) {
        bind({AF_INET, gid_of_ipv4(0)});
    }
    require(state_ == State::bound);
    const bool reused = std::exchange(reuses_address, false);
    if (!may_have(service_.value_or(0), source_)) {
        reuses_address = reused;
        fail(EADDRINUSE);
    }
    state_ = State::listening;
}

void CmId::resolve_address(SocketAddress from, const SocketAddress& to, link::Time timeout) {
    if (state_ == State::idle) {
        if (from.family == AF_UNSPEC) {
            from = {.family = to.family,
                    .host = to.family == AF_INET ? gid_of_ipv4(0) : Gid{},
                    .scope = to.scope,
                    .pkey = to.pkey};
            from.service_mask = 0;
        }
        bind(from);
    }
    require(state_ == State::bound && source_.family == to.family);
    destination_ = to;
    if (to.is_any() || to.family == AF_IB) {
        const auto is_near = [&](const Port& each) {
            return each.is_active() && (to.is_any() || each.gid(0).prefix == to.host.prefix);
        };
        Port* chosen = route_.port != nullptr ? route_.port : host_.find_port(is_near);
        require(chosen != nullptr, ENODEV);
        attach(*chosen, source_.host);
        const Gid own = route_.path.get(PathRecord::sgid);
        const Gid loopback = to.family == AF_INET ? gid_of_ipv4(0x7f00'0001) : Gid{0, 1};
        if (source_.is_any()) {
            source_.host = to.is_any() ? loopback : own;
        }
        finish_address(0, to.is_any() ? own : to.host);
        return;
    }
    state_ = State::resolving_address;
    host_.scheduler.start(deadline_, timeout);
    if (const int error = find_peer(); error != 0) {
        finish_address(error);
    }
}

int CmId::find_peer() {
    const unsigned bound =
        route_.port != nullptr ? route_.port->interface().settings().index : destination_.scope;
    const auto route = host_.route(destination_.host, bound);
    if (!route) {
        return ENETUNREACH;
    }
    const auto has_address = [&](const Port& each) {
        return each.interface().has_address(destination_.host);
    };
    Port* own = host_.find_port(has_address);
    Port* chosen = route_.port != nullptr ? route_.port : own;
    chosen = chosen != nullptr ? chosen : host_.find_port([&](const Port& each) {
        return each.interface().settings().index == route->interface;
    });
    if (chosen == nullptr) {
        return ENODEV;
    }
    if (source_.is_any()) {
        source_.host = own != nullptr ? destination_.host : route->source;
    }
    attach(*chosen, source_.host);
    if (own != nullptr || is_ip_multicast(destination_.host)) {
        finish_address(0, chosen->ethernet || own == nullptr ? destination_.host : own->gid(0));
    } else {
        await_neighbor(route->next_hop);
    }
    return 0;
}

void CmId::await_neighbor(Gid neighbor) {
    Interface& interface = route_.port->interface();
    if (const LinkAddress* address = interface.find(neighbor)) {
        finish_address(0, route_.port->ethernet
                              ? destination_.host
                              : hca::load_gid(std::span{*address}.subspan<4, 16>()));
        return;
    }
    if (!resolution_.done) {
        resolution_.done = [this](const LinkAddress* /*address*/) {
            if (const int error = find_peer(); error != 0) {
                finish_address(error);
            }
        };
    }
    interface.await(neighbor, resolution_);
}

void CmId::finish_address(int error, Gid peer) {
    deadline_.stop();
    resolution_.unlink();
    route_.path.set(PathRecord::dgid, peer);
    state_ = error == 0 ? State::has_address : State::bound;
    user->report({error == 0 ? CmEvent::address_resolved : CmEvent::address_error, -error});
}

/// Ethernet has no SA, so the path is made up. Its flow label spreads connections over routes.
PathRecord CmId::ethernet_path() const {
    const uint32_t ports = uint32_t{source_.port()} * destination_.port();
    const auto info =
        route_.port->device.command<weft_port_info>(WEFT_CMD_QUERY_PORT, route_.port->number);
    PathRecord path = route_.path;
    path.set(PathRecord::flow_label, ports ^ ports >> 16 ^ ports >> 8);
    path.set(PathRecord::hop_limit, 64);
    path.set(PathRecord::traffic_class, type_of_service.value_or(0));
    path.set(PathRecord::reversible, true);
    path.set(PathRecord::mtu, Mtu{info.active_mtu});
    path.set(PathRecord::lifetime, ack_timeout.value_or(0) != 0 ? ack_timeout.value_or(0) - 1 : 16);
    return path;
}

void CmId::resolve_route(link::Time timeout) {
    require(state_ == State::has_address && timeout != link::Time{});
    if (route_.port->ethernet) {
        finish_route(0, ethernet_path());
        return;
    }
    PathRecord wanted = route_.path;
    wanted.set(PathRecord::service_id, service_id_of(destination_));
    wanted.set(PathRecord::qos_class, type_of_service.value_or(0));
    const uint64_t more =
        PathRecord::by_service_id | (source_.family == AF_INET ? PathRecord::by_qos_class : 0);
    state_ = State::resolving_route;
    query_.emplace(*route_.port->sa, SaClient::path_request(wanted, more), timeout,
                   [this](int error, const wire::Mad& reply) {
                       finish_route(error, reply.attribute<PathRecord>(wire::Mad::record_offset));
                   });
}

void CmId::set_path(const PathRecord& path) {
    require(state_ == State::has_address);
    finish_route(0, path);
}

void CmId::finish_route(int error, const PathRecord& path) {
    const auto address = error == 0 ? route_.port->address_of(path) : std::nullopt;
    if (address) {
        route_ = {route_.port, path, *address};
    }
    has_path_ = address.has_value();
    state_ = has_path_ ? State::has_route : State::has_address;
    user->report(has_path_ ? CmEvent{CmEvent::route_resolved}
                           : CmEvent{CmEvent::route_error, -(error != 0 ? error : EINVAL)});
}

} // namespace weft::kernel
