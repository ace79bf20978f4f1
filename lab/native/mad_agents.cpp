// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/mad_agents.hpp"

#include "hca/addresses.hpp"

namespace weft::native {
namespace {

using boost::endian::big_to_native;
using boost::endian::native_to_big;

management::Peer peer_of(const ib_user_mad_hdr& header) {
    return {.lid = Lid{big_to_native(header.lid)},
            .qp = Qpn{big_to_native(header.qpn) & mask24},
            // As in a work request, a Q_Key with the top bit set means the QP's own Q_Key.
            .qkey = big_to_native(header.qkey) >> 31 != 0 ? QKey::gsi
                                                          : QKey{big_to_native(header.qkey)},
            .sl = static_cast<uint8_t>(header.sl % 16),
            .path_bits = header.path_bits,
            .pkey_index = header.pkey_index,
            .gid =
                header.grh_present != 0 ? std::optional{hca::load_gid(header.gid)} : std::nullopt};
}

ib_user_mad_hdr header_of(uint32_t id, const hosts::Delivery& delivery) {
    const management::Peer& peer = delivery.peer;
    ib_user_mad_hdr header{.id = id,
                           .status = delivery.timed_out ? ETIMEDOUT : 0U,
                           .length = static_cast<uint32_t>(sizeof header + delivery.message.size()),
                           .qpn = native_to_big(raw(peer.qp)),
                           .lid = native_to_big(raw(peer.lid)),
                           .sl = peer.sl,
                           .path_bits = peer.path_bits,
                           .pkey_index = peer.pkey_index};
    if (peer.gid) {
        header.grh_present = 1;
        header.hop_limit = 255;
        hca::store_gid(header.gid, *peer.gid);
    }
    return header;
}

/// Validates a registration as Linux does. Class 0 registers for no requests, and only sends.
bool is_valid(const ib_user_mad_reg_req2& request) {
    constexpr unsigned classes = 0x50;
    constexpr unsigned versions = 0x83;
    const wire::MadClass mad_class{request.mgmt_class};
    const bool is_of_smps =
        mad_class == wire::MadClass::subnet || mad_class == wire::MadClass::subnet_directed;
    if (request.qpn > 1 || request.rmpp_version > 1) {
        return false;
    }
    if (request.mgmt_class == 0) {
        return request.flags == 0;
    }
    return (request.mgmt_class < classes || is_of_smps) && request.mgmt_class_version < versions &&
           is_of_smps == (request.qpn == 0) && request.oui <= mask24 &&
           (request.oui != 0 || !has_vendor(mad_class)) &&
           (request.rmpp_version == 0 || hosts::has_rmpp(mad_class));
}

} // namespace

bool MadAgents::add(uint32_t id, const ib_user_mad_reg_req2& request) {
    using Methods = decltype(hosts::Registration::methods);
    const hosts::Registration wanted{
        .mad_class = wire::MadClass{request.mgmt_class},
        .class_version = request.mgmt_class_version,
        .vendor = request.oui,
        .methods = request.mgmt_class == 0
                       ? Methods{}
                       : Methods{request.method_mask[1]} << 64 | Methods{request.method_mask[0]},
        .uses_rmpp = request.rmpp_version != 0 && (request.flags & IB_USER_MAD_USER_RMPP) == 0};
    if (id >= most || !is_valid(request) || !layer_.is_free(wanted)) {
        return false;
    }
    agents_.at(id) =
        std::make_unique<hosts::Agent>(layer_, wanted, [this, id](const hosts::Delivery& delivery) {
            deliver_(header_of(id, delivery), delivery.message);
        });
    return true;
}

bool MadAgents::send(const ib_user_mad_hdr& header, std::span<const std::byte> message) {
    if (has(header.id)) {
        agents_.at(header.id)->send(message, peer_of(header),
                                    {std::chrono::milliseconds{header.timeout_ms}, header.retries});
    }
    return has(header.id);
}

} // namespace weft::native
