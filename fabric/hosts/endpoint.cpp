// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "hosts/endpoint.hpp"

#include "base/refusal.hpp"

namespace weft::hosts {

Endpoint Endpoint::of(const fabric::Fabric& fabric, fabric::PortId end, PKey pkey) {
    const management::EndPort& own = fabric.adapter(end.node).end_port(end.port);
    const std::optional<uint16_t> index = own.index_of(pkey);
    if (!index) {
        refuse("{} is not in the partition {:#06x}", fabric.topology().name_of(end.node),
               partition_of(pkey));
    }
    return {
        end, *index, own.lid, own.gid(0), fabric.port(end).is_ethernet(), fabric.port(end).mac()};
}

weft_address Endpoint::way_to(const Endpoint& to, uint8_t sl) const {
    weft_address address = way_to(to.lid, sl);
    if (is_ethernet) {
        address.flags = WEFT_ADDRESS_GRH;
        address.traffic_class = sl % link::data_vls << 5;
        address.hop_limit = UINT8_MAX;
        hca::store_gid(address.dgid, to.gid);
        hca::store_mac(address.dmac, to.mac);
    }
    return address;
}

} // namespace weft::hosts
