// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/connection_manager.hpp"

#include "hca/addresses.hpp"

namespace weft::kernel {
namespace {

using namespace wire::cm;

constexpr size_t most_connections = 2 * size_t{hca::limits::qps};

/// The REQ's path, turned round.
wire::PathRecord path_of(const Req& req, const weft_address& back, const management::EndPort& end) {
    using wire::PathRecord;
    const bool has_lids = req.get(Req::local_lid) != Lid::permissive;
    PathRecord path;
    path.set(PathRecord::service_id, req.get(Req::service_id));
    path.set(PathRecord::dgid, req.get(Req::local_gid));
    path.set(PathRecord::sgid, req.get(Req::remote_gid));
    path.set(PathRecord::dlid, has_lids ? req.get(Req::local_lid) : Lid{back.dlid});
    path.set(PathRecord::slid, has_lids ? req.get(Req::remote_lid) : end.lid_for(back.path_bits));
    path.set(PathRecord::sl, has_lids ? req.get(Req::sl) : back.sl);
    path.set(PathRecord::flow_label, req.get(Req::flow_label));
    path.set(PathRecord::hop_limit, req.get(Req::hop_limit));
    path.set(PathRecord::traffic_class, req.get(Req::traffic_class));
    path.set(PathRecord::reversible, true);
    path.set(PathRecord::pkey, req.get(Req::pkey));
    path.set(PathRecord::mtu_selector, wire::Selector::exactly);
    path.set(PathRecord::mtu, req.get(Req::mtu));
    path.set(PathRecord::rate_selector, wire::Selector::exactly);
    path.set(PathRecord::rate, req.get(Req::rate));
    path.set(PathRecord::lifetime_selector, wire::Selector::exactly);
    path.set(PathRecord::lifetime, std::max<uint8_t>(req.get(Req::ack_timeout), 1) - 1);
    return path;
}

weft_qp_type passive_type(const Req& req) {
    if (req.get(Req::transport) == Req::uc) {
        return WEFT_QP_UC;
    }
    return req.get(Req::xrc) ? WEFT_QP_XRC_TARGET : WEFT_QP_RC;
}

} // namespace

ConnectionManager::ConnectionManager(Device& device, std::deque<Port>& ports, Acceptor acceptor)
    : scheduler(device.scheduler), device_(device), ports_(ports), acceptor_(std::move(acceptor)),
      random_(std::hash<uint64_t>{}(raw(guid()) ^ raw(guid()) >> 29)) {
    device.add(*this);
}

void ConnectionManager::device_added() {
    for (Port& port : ports_) {
        qps_.push_back(std::make_unique<DatagramQp>(
            device_, port.number, WEFT_QP_GSI, wire::Mad::size,
            std::bind_front(&ConnectionManager::receive, this, std::ref(port))));
        device_.command(
            WEFT_CMD_MODIFY_PORT, port.number,
            weft_modify_port{.set_capabilities = wire::is_connection_management_supported});
    }
}

void ConnectionManager::device_removed() {
    qps_.clear();
    requests_.clear();
    for (const auto& [id, connection] : std::exchange(connections_, {})) {
        connection->state_ = Connection::State::idle;
        connection->timer_.stop();
    }
}

std::shared_ptr<Connection> ConnectionManager::make(const Route& route, weft_qp_type type) {
    require(connections_.size() < most_connections, ENOMEM);
    uint32_t id = random();
    while (connections_.contains(id)) {
        id = random();
    }
    return connections_[id] = std::make_shared<Connection>(*this, id, route, type);
}

void ConnectionManager::forget(const Connection& connection) {
    if (const auto found = requests_.find({connection.remote_ca_, connection.remote_id_});
        found != requests_.end() && found->second == &connection) {
        requests_.erase(found);
    }
    connections_.erase(uint32_t{connection.local_id_});
}

void ConnectionManager::send(const weft_address& to, const wire::Mad& mad, Qpn qp) {
    if (!qps_.empty()) {
        qps_[to.port - 1]->send({to, qp, QKey::gsi}, mad.bytes());
    }
}

/// QP1 gets every MAD that no agent of the firmware's or of a program's has taken.
void ConnectionManager::receive(Port& port, const DatagramQp::Arrival& arrival) {
    using wire::Mad;
    const std::optional<weft_address> back = port.way_back(arrival);
    Mad mad = hosts::first_mad(arrival.payload);
    if (!back) {
        return;
    }
    if (mad.get(Mad::method) == wire::Method::get || mad.get(Mad::method) == wire::Method::set) {
        mad.set(Mad::method, wire::Method::response);
        mad.set(Mad::status, wire::MadStatus::unsupported);
        send(*back, mad, Qpn{arrival.completion.src_qpn});
    }
    if (mad.get(Mad::mad_class) != wire::MadClass::connection ||
        mad.get(Mad::method) != wire::Method::send ||
        mad.get(Mad::class_version) != class_version) {
        return;
    }
    const wire::CmAttribute attribute = mad.get(Mad::cm_attribute);
    if (attribute == Req::attribute) {
        receive_req(port, mad, *back);
    } else if (attribute == SidrReq::attribute) {
        receive_sidr_req(port, mad, *back, Guid{arrival.source.id ^ back->dlid});
    } else if (Connection* connection = addressee(mad)) {
        connection->receive(mad);
    } else if (attribute == Dreq::attribute) { // the peer need not wait for us to remember
        const auto dreq = mad.attribute<Dreq>(message_offset);
        Drep drep;
        drep.set(Drep::local_id, dreq.get(Dreq::remote_id));
        drep.set(Drep::remote_id, dreq.get(Dreq::local_id));
        send(*back, cm_mad(drep, mad.get(Mad::transaction)));
    }
}

Connection* ConnectionManager::addressee(const wire::Mad& mad) const {
    const wire::CmAttribute attribute = mad.get(wire::Mad::cm_attribute);
    const auto ids = mad.attribute<Rej>(message_offset);
    if (attribute == Rej::attribute && ids.get(Rej::remote_id) == 0) {
        const auto found = requests_.find({ids.get(Rej::ca_guid), ids.get(Rej::local_id)});
        return found != requests_.end() ? found->second : nullptr;
    }
    const bool is_sidr = attribute == SidrRep::attribute;
    const auto found =
        connections_.find(is_sidr ? ids.get(Rej::local_id) : ids.get(Rej::remote_id));
    if (found == connections_.end()) {
        return nullptr;
    }
    const uint32_t peer = found->second->remote_id_;
    return peer == 0 || peer == ids.get(Rej::local_id) ? found->second.get() : nullptr;
}

bool ConnectionManager::is_repeat(Origin origin) const {
    const auto found = requests_.find(origin);
    if (found != requests_.end()) {
        found->second->receive_repeated_request();
    }
    return found != requests_.end();
}

void ConnectionManager::receive_req(Port& port, const wire::Mad& mad, const weft_address& back) {
    const auto req = mad.attribute<Req>(message_offset);
    const Origin origin{req.get(Req::ca_guid), req.get(Req::local_id)};
    if (is_repeat(origin) || connections_.size() == most_connections) {
        return;
    }
    const wire::PathRecord path = path_of(req, back, port.end());
    const std::optional<weft_address> address = port.address_of(path);
    const auto connection = make({&port, path, address.value_or(back)}, passive_type(req));
    connection->service_id_ = address ? req.get(Req::service_id) : 0;
    offer(connection, origin, mad, connection->take(req));
}

void ConnectionManager::receive_sidr_req(Port& port, const wire::Mad& mad, const weft_address& back,
                                         Guid sender) {
    const auto request = mad.attribute<SidrReq>(message_offset);
    const Origin origin{sender, request.get(SidrReq::local_id)};
    if (is_repeat(origin) || connections_.size() == most_connections) {
        return;
    }
    wire::PathRecord path;
    path.set(wire::PathRecord::sgid, port.gid(back.gid_index));
    path.set(wire::PathRecord::dgid, hca::load_gid(back.dgid));
    path.set(wire::PathRecord::pkey, request.get(SidrReq::pkey));
    const auto connection = make({&port, path, back}, WEFT_QP_UD);
    connection->service_id_ = request.get(SidrReq::service_id);
    offer(connection, origin, mad, {.private_data = request.private_data()});
}

void ConnectionManager::offer(const std::shared_ptr<Connection>& connection, Origin origin,
                              const wire::Mad& mad, const Connection::Offer& offer) {
    std::tie(connection->remote_ca_, connection->remote_id_) = origin;
    connection->transaction_ = mad.get(wire::Mad::transaction);
    connection->state_ = Connection::State::req_received;
    const Welcome welcome = acceptor_(connection, connection->service_id_, offer);
    if (welcome == Welcome::taken) {
        requests_[origin] = connection.get();
        return;
    }
    if (welcome == Welcome::no_service) {
        connection->reject(Rej::invalid_service_id);
    }
    forget(*connection);
}

} // namespace weft::kernel
