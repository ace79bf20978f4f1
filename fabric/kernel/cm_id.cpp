// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/host.hpp"

namespace weft::kernel {
namespace {

using wire::cm::IpHeader;

/// The Q_Key of every UD service of the RDMA CM's, outside IPoIB's port space.
constexpr QKey usual_qkey{0x01234567};

/// The header has an IPv4 address without its ::ffff prefix.
Gid in_header(const SocketAddress& address) {
    return address.family == AF_INET ? Gid{0, address.host.id & UINT32_MAX} : address.host;
}

SocketAddress from_header(const IpHeader& header, Gid host, uint16_t port) {
    return header.get(IpHeader::ip_version) == 4
               ? SocketAddress{AF_INET, gid_of_ipv4(static_cast<uint32_t>(host.id)), port}
               : SocketAddress{AF_INET6, host, port};
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): release() sends only what the state allows
CmId::~CmId() {
    if (connection_) {
        connection_->release();
    }
    const auto [first, last] = host_.bindings.equal_range(service_.value_or(0));
    if (const auto own =
            std::find_if(first, last, [this](auto each) { return each.second == this; });
        own != last) {
        host_.bindings.erase(own);
    }
}

void CmId::device_removed() {
    unlink();
    state_ = State::removed;
    resolution_.unlink();
    deadline_.stop();
    query_.reset();
    user->report({CmEvent::device_removal});
}

Connection& CmId::connection() const {
    require(connection_ && state_ != State::removed);
    return *connection_;
}

uint64_t CmId::service_id_of(const SocketAddress& address) const {
    return address.family == AF_IB ? address.service_id : uint64_t{space_} << 16 | address.port();
}

QKey CmId::qkey() const {
    if (space_ != RDMA_PS_IPOIB || qkey_) {
        return qkey_.value_or(usual_qkey);
    }
    const wire::MemberRecord* group =
        route_.port->ipoib ? route_.port->ipoib->broadcast_group() : nullptr;
    return group != nullptr ? group->get(wire::MemberRecord::qkey) : QKey{};
}

weft_qp_attr CmId::attributes(weft_qp_state state) const {
    require(route_.port != nullptr && state_ != State::removed);
    if (connection_ && !is_datagram()) {
        weft_qp_attr agreed = connection_->attributes(state);
        agreed.timeout = ack_timeout.value_or(agreed.timeout);
        return agreed;
    }
    const auto partition = route_.port->end().index_of(route_.path.get(wire::PathRecord::pkey));
    require(partition.has_value(), ENOENT);
    return {.path = {.port = static_cast<uint8_t>(route_.port->number),
                     .pkey_index = partition.value_or(0)},
            .mask = WEFT_ATTR_STATE | WEFT_ATTR_PKEY_INDEX | WEFT_ATTR_PORT |
                    uint32_t{is_datagram() ? WEFT_ATTR_QKEY : WEFT_ATTR_ACCESS},
            .qkey = raw(qkey()),
            .state = static_cast<uint8_t>(state)};
}

void CmId::connect(Connection::Offer offer) {
    require(state_ == State::has_route && type_ != WEFT_QP_SMI);
    std::vector<std::byte> data;
    if (source_.family != AF_IB) {
        IpHeader header;
        header.set(IpHeader::ip_version, source_.family == AF_INET ? 4 : 6);
        header.set(IpHeader::source_port, source_.port());
        header.set(IpHeader::source, in_header(source_));
        header.set(IpHeader::destination, in_header(destination_));
        std::ranges::copy(header.bytes(), std::back_inserter(data));
    }
    std::ranges::copy(offer.private_data, std::back_inserter(data));
    offer.private_data = data;
    require(data.size() <=
            (is_datagram() ? wire::cm::SidrReq::private_size : wire::cm::Req::private_size));
    connection_ = route_.port->cm.make(route_, type_);
    connection_->observer = this;
    connection_->connect(service_id_of(destination_), offer);
    state_ = State::connecting;
}

void CmId::accept(Connection::Offer offer) {
    require(state_ == State::connecting);
    if (source_.family == AF_IB && offer.qkey != QKey{}) {
        qkey_ = offer.qkey;
    }
    offer.qkey = qkey();
    connection().accept(offer);
}

void CmId::reject(wire::cm::Rej::Reason reason, std::span<const std::byte> private_data) {
    connection().reject(reason, private_data);
}

void CmId::replied(const Connection::Offer& offer) {
    user->report({is_datagram() ? CmEvent::established : CmEvent::connect_response, 0, offer,
                  route_.address});
}

void CmId::rejected(unsigned reason, std::span<const std::byte> private_data) {
    user->report({is_datagram() ? CmEvent::unreachable : CmEvent::rejected,
                  static_cast<int>(reason),
                  {.private_data = private_data}});
}

void CmId::disconnected(int error) {
    if (std::exchange(state_, State::disconnected) == State::connecting) {
        user->report({CmEvent::disconnected, -error});
    }
}

bool CmId::listens_for(const Connection& request, const IpHeader& header) const {
    if (!is_listening() || (type_ != WEFT_QP_SMI && type_ != request.type()) ||
        (route_.port != nullptr && route_.port != request.route().port)) {
        return false;
    }
    const unsigned version = header.get(IpHeader::ip_version);
    if (source_.family == AF_IB || header.get(IpHeader::version) != 0 ||
        (version != 4 && version != 6)) {
        return source_.family == AF_IB;
    }
    const SocketAddress wanted = from_header(header, header.get(IpHeader::destination), 0);
    if (wanted.family != source_.family) {
        return source_.is_any() && !one_family_only.value_or(source_.family == AF_INET);
    }
    return source_.is_any() || source_.host == wanted.host;
}

void CmId::take(const std::shared_ptr<Connection>& request, uint64_t service_id,
                Connection::Offer offer) {
    using wire::PathRecord;
    auto id = std::make_unique<CmId>(host_, space_, request->type());
    id->route_ = request->route();
    id->route_.port->device.add(*id);
    id->has_path_ = !id->is_datagram();
    id->state_ = State::connecting;
    id->connection_ = request;
    id->ack_timeout = ack_timeout;
    request->observer = id.get();
    const PathRecord& path = id->route_.path;
    if (source_.family == AF_IB) {
        const PKey pkey = path.get(PathRecord::pkey);
        id->source_ = {AF_IB, path.get(PathRecord::sgid), service_id, UINT64_MAX, 0, pkey};
        id->destination_ = {AF_IB, path.get(PathRecord::dgid), 0, 0, 0, pkey};
    } else {
        const auto header = IpHeader::read(offer.private_data);
        id->source_ = from_header(header, header.get(IpHeader::destination), service_id);
        id->destination_ =
            from_header(header, header.get(IpHeader::source), header.get(IpHeader::source_port));
        offer.private_data = offer.private_data.subspan(IpHeader::size);
    }
    user->take_request(std::move(id), {CmEvent::connect_request, 0, offer});
}

/// A group for an IP address is IPoIB's, but with a signature of its own in UDP's port space. An
/// MGID of zero asks the SA to choose one, and an IPv6 address may be one that it has chosen.
Gid CmId::mgid_of(const SocketAddress& address) const {
    const bool is_sas_own = (address.host.prefix >> 32 & 0xfff0'ffff) == 0xff10'a01b;
    if (address.is_any()) {
        return {};
    }
    if (address.family == AF_IB || is_sas_own || route_.port->ethernet) {
        return address.host;
    }
    Gid mgid = route_.port->ipoib->mgid_of(address.host);
    if (space_ == RDMA_PS_UDP) {
        mgid.prefix = (mgid.prefix & ~(uint64_t{0xff} << 32)) | uint64_t{1} << 32;
    }
    return mgid;
}

std::unique_ptr<CmId::Group> CmId::join(const SocketAddress& address, bool is_send_only,
                                        std::function<void(const CmEvent&)> report) {
    using wire::MemberRecord;
    require(route_.port != nullptr && is_datagram() &&
            (state_ == State::bound || state_ == State::has_address));
    const Port& port = *route_.port;
    const MemberRecord* model = port.ipoib ? port.ipoib->broadcast_group() : nullptr;
    require(port.ethernet ? is_ip_multicast(address.host) : model != nullptr, EADDRNOTAVAIL);
    MemberRecord wanted = model != nullptr ? *model : MemberRecord{};
    wanted.set(MemberRecord::mgid, mgid_of(address));
    wanted.set(MemberRecord::mlid, Lid::none);
    wanted.set(MemberRecord::qkey, qkey());
    wanted.set(MemberRecord::join_state,
               is_send_only ? MemberRecord::send_only_full_member : MemberRecord::full_member);
    const auto joined = [&port](const MemberRecord& record) {
        return CmEvent{CmEvent::multicast_join,
                       0,
                       {.qp = Qpn::multicast, .qkey = record.get(MemberRecord::qkey)},
                       port.address_of(record)};
    };
    auto group = std::make_unique<Group>();
    if (port.ethernet) { // the switches flood a group's frames, so there is nobody to ask
        wanted.set(MemberRecord::port_gid, route_.path.get(wire::PathRecord::sgid));
        wanted.set(MemberRecord::hop_limit, 64);
        report(joined(wanted));
        return group;
    }
    group->membership.emplace(
        *port.sa, wanted,
        space_ == RDMA_PS_IPOIB ? MemberRecord::to_create_for_ipoib : MemberRecord::to_create,
        std::chrono::seconds{4},
        [&own = group->membership, joined, report = std::move(report)](int error) {
            report(error == 0 && own ? joined(own->record())
                                     : CmEvent{CmEvent::multicast_error, -error});
        });
    return group;
}

} // namespace weft::kernel
