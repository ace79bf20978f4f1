// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/port.hpp"

#include "hca/addresses.hpp"

namespace weft::kernel {

Port::Port(Device& owner, unsigned own_number, ConnectionManager& manager, hosts::MadLayers& layers)
    : device(owner), number(own_number), cm(manager) {
    if (device.adapter.port(number).is_ethernet()) {
        ethernet = std::make_unique<Ethernet>(*this);
    } else {
        sa = std::make_unique<SaClient>(device, number, layers.of(device.adapter, number));
        ipoib = std::make_unique<Ipoib>(*this, *sa);
    }
}

Gid Port::gid(unsigned index) const {
    if (ethernet) {
        return ethernet->gid(index);
    }
    return end().gid(index).id != 0 ? end().gid(index) : Gid{};
}

std::optional<uint8_t> Port::index_of(Gid own) const {
    for (unsigned index = 0; own != Gid{} && index < gid_count(); ++index) {
        if (gid(index) == own) {
            return index;
        }
    }
    return std::nullopt;
}

bool Port::make_global(weft_address& address, Gid source, Gid destination) const {
    const std::optional<uint8_t> index = index_of(source);
    const std::optional<Mac> mac = ethernet ? ethernet->mac_for(destination) : Mac{};
    address.flags = WEFT_ADDRESS_GRH;
    address.gid_index = index.value_or(0);
    hca::store_gid(address.dgid, destination);
    hca::store_mac(address.dmac, mac.value_or(Mac{}));
    return index && mac;
}

std::optional<weft_address> Port::address_of(const wire::PathRecord& path) const {
    using wire::PathRecord;
    const std::optional<uint16_t> partition = end().index_of(path.get(PathRecord::pkey));
    weft_address address{
        .dlid = raw(path.get(PathRecord::dlid)),
        .sl = path.get(PathRecord::sl),
        .path_bits = static_cast<uint8_t>(raw(path.get(PathRecord::slid)) & end().path_mask()),
        .port = static_cast<uint8_t>(number),
        .static_rate = path.get(PathRecord::rate),
        .flow_label = path.get(PathRecord::flow_label),
        .traffic_class = path.get(PathRecord::traffic_class),
        .hop_limit = path.get(PathRecord::hop_limit),
        .pkey_index = partition.value_or(0)};
    const bool needs_grh = ethernet || address.hop_limit != 0;
    return partition && (!needs_grh || make_global(address, path.get(PathRecord::sgid),
                                                   path.get(PathRecord::dgid)))
               ? std::optional{address}
               : std::nullopt;
}

weft_address Port::address_of(const wire::MemberRecord& group) const {
    using wire::MemberRecord;
    weft_address address{.dlid = raw(group.get(MemberRecord::mlid)),
                         .sl = group.get(MemberRecord::sl),
                         .port = static_cast<uint8_t>(number),
                         .static_rate = group.get(MemberRecord::rate),
                         .flow_label = group.get(MemberRecord::flow_label),
                         .traffic_class = group.get(MemberRecord::traffic_class),
                         .hop_limit = group.get(MemberRecord::hop_limit)};
    (void)make_global(address, group.get(MemberRecord::port_gid), group.get(MemberRecord::mgid));
    return address;
}

std::optional<weft_address> Port::way_back(const DatagramQp::Arrival& arrival) const {
    weft_address address{.dlid = arrival.completion.slid,
                         .sl = arrival.completion.sl,
                         .path_bits = arrival.completion.path_bits,
                         .port = static_cast<uint8_t>(number),
                         .hop_limit = UINT8_MAX,
                         .pkey_index = arrival.completion.pkey_index};
    return arrival.source == Gid{} || make_global(address, arrival.destination, arrival.source)
               ? std::optional{address}
               : std::nullopt;
}

} // namespace weft::kernel
