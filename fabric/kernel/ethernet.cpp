// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/ethernet.hpp"

#include "hca/addresses.hpp"
#include "kernel/port.hpp"

namespace weft::kernel {
namespace {

constexpr size_t frame_header_size = wire::addresses_size + 2;

Mac mac_of_group(Gid group) {
    if (group == ipv4_broadcast) {
        return Mac::broadcast;
    }
    return Mac{is_ipv4(group) ? 0x0100'5e00'0000 | (group.id & 0x7f'ffff)
                              : 0x3333'0000'0000 | (group.id & 0xffff'ffff)};
}

Gid link_local_address(Mac mac) {
    const uint64_t id = raw(mac) >> 24 << 40 | uint64_t{0xfffe} << 24 | (raw(mac) & 0xff'ffff);
    return {management::EndPort::link_local_prefix, id ^ uint64_t{2} << 56};
}

} // namespace

Mac Ethernet::mac() const { return port.device.adapter.port(port.number).mac(); }

LinkAddress Ethernet::link_address() const {
    LinkAddress address(mac_size);
    hca::store_mac(std::span{address}.first<mac_size>(), mac());
    return address;
}

void Ethernet::update() {
    if (port.device.is_present()) {
        if (settings().is_up && !qp_) {
            make_qp(WEFT_QP_FRAMES, wire::largest_frame, std::bind_front(&Ethernet::receive, this));
        }
        update_gids();
        const weft_modify_port start{.flags = WEFT_PORT_START | WEFT_PORT_SET_MTU,
                                     .mtu = static_cast<uint16_t>(settings().mtu)};
        port.device.execute(WEFT_CMD_MODIFY_PORT, port.number,
                            settings().is_up ? start : weft_modify_port{.flags = WEFT_PORT_STOP});
    }
    set_carrier(qp_ && settings().is_up && port.is_active());
}

/// An address keeps its index for as long as the interface has it, since programs choose by index.
void Ethernet::update_gids() {
    std::array wanted = gids_;
    std::ranges::replace_if(wanted, [this](Gid each) { return !has_address(each); }, Gid{});
    wanted[0] = link_local_address(mac());
    for (const Gid address : settings().addresses) {
        if (auto* empty = std::ranges::find(wanted, Gid{});
            empty != wanted.end() && std::ranges::count(wanted, address) == 0) {
            *empty = address;
        }
    }
    for (unsigned index = 0; index < wanted.size(); ++index) {
        if (std::exchange(gids_.at(index), wanted.at(index)) != wanted.at(index)) {
            weft_set_gid entry{.vlan = WEFT_NO_VLAN, .index = static_cast<uint16_t>(index)};
            hca::store_gid(entry.gid, wanted.at(index));
            hca::store_mac(entry.mac, mac());
            port.device.execute(WEFT_CMD_SET_GID, port.number, entry);
            port.device.adapter.changed(port.number, management::Change::gids);
        }
    }
}

void Ethernet::device_removed() {
    qp_.reset();
    gids_ = {};
    update();
}

std::optional<Mac> Ethernet::mac_for(Gid destination) {
    if (is_ip_multicast(destination)) {
        return mac_of_group(destination);
    }
    if (std::ranges::count(gids_, destination) != 0) {
        return mac();
    }
    const auto route = has_carrier() ? stack_->route(destination, settings().index) : std::nullopt;
    const LinkAddress* address = route ? find(route->next_hop) : nullptr;
    return address != nullptr ? std::optional{hca::load_mac(std::span{*address}.first<mac_size>())}
                              : std::nullopt;
}

void Ethernet::send(std::span<const std::byte> frame) {
    if (has_carrier()) {
        qp_->send({}, frame);
    }
}

void Ethernet::solicit(const Discovery& request) {
    std::array<uint8_t, frame_header_size> header{};
    hca::store_mac(std::span{header}.first<mac_size>(), mac_of_group(request.destination()));
    hca::store_mac(std::span{header}.subspan<mac_size, mac_size>(), mac());
    boost::endian::store_big_u16(&header[wire::addresses_size], raw(request.type()));
    const std::vector<uint8_t> packet = request.write();
    qp_->send({}, as_bytes(std::span{header}), as_bytes(std::span{packet}));
}

void Ethernet::receive(const DatagramQp::Arrival& arrival) {
    if (arrival.payload.size() < frame_header_size || !has_carrier()) {
        return;
    }
    const wire::EtherType type{boost::endian::load_big_u16(
        reinterpret_cast<const uint8_t*>(&arrival.payload[wire::addresses_size]))};
    if (const auto message =
            Discovery::read(type, arrival.payload.subspan(frame_header_size), mac_size)) {
        learn(*message);
    }
    net_->receive(arrival.payload);
}

} // namespace weft::kernel
