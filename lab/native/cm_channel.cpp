// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "native/cm_channel.hpp"

#include "native/verbs/verbs.hpp"

namespace weft::native {
namespace {

constexpr size_t most_ids = 2 * size_t{hca::limits::qps};
constexpr size_t most_groups_of_an_id = hca::limits::multicast_groups;

template <class Parameters> void add_private_data(Parameters& to, std::span<const std::byte> data) {
    to.private_data_len = data.size();
    std::ranges::copy(data, as_writable_bytes(std::span{to.private_data}).begin());
}

} // namespace

kernel::SocketAddress address_in(const __kernel_sockaddr_storage& storage, size_t size) {
    require(size <= sizeof storage);
    return kernel::SocketAddress::read(as_bytes(std::span{&storage, 1}).first(size));
}

int64_t CmChannel::write(Call& call) {
    constexpr size_t header_size = sizeof(rdma_ucm_cmd_hdr);
    require(call.request.size >= header_size);
    const auto header = call.process->get<rdma_ucm_cmd_hdr>(call.request.address);
    require(header.in <= call.request.size - header_size);
    Command command{call, std::vector<std::byte>(header.in), header.out};
    call.process->copy_in(call.request.address + header_size, command.body);
    switch (header.cmd) {
    case RDMA_USER_CM_CMD_GET_EVENT:
        get_event(command);
        break;
    case RDMA_USER_CM_CMD_CREATE_ID:
        create_id(command);
        break;
    case RDMA_USER_CM_CMD_DESTROY_ID:
        destroy_id(command);
        break;
    case RDMA_USER_CM_CMD_MIGRATE_ID:
        migrate_id(command);
        break;
    case RDMA_USER_CM_CMD_JOIN_MCAST:
        join(command);
        break;
    case RDMA_USER_CM_CMD_LEAVE_MCAST:
        leave(command);
        break;
    default:
        serve_id(header.cmd, command);
    }
    return static_cast<int64_t>(call.request.size);
}

CmChannel::Id& CmChannel::add(std::unique_ptr<kernel::CmId> core) {
    auto id = std::make_unique<Id>();
    id->channel = this;
    id->handle = ++last_handle_;
    id->core = std::move(core);
    id->core->user = id.get();
    return *(ids_[last_handle_] = std::move(id));
}

CmChannel::Id& CmChannel::find(uint32_t handle) const {
    const auto found = ids_.find(handle);
    require(found != ids_.end(), ENOENT);
    return *found->second;
}

void CmChannel::push(const Id& owner, uint32_t handle, uint64_t context,
                     const kernel::CmEvent& event) {
    const kernel::Connection::Offer& offer = event.offer;
    rdma_ucm_event_resp body{context, handle, event.type, static_cast<uint32_t>(event.status)};
    const bool is_request = event.type == kernel::CmEvent::connect_request;
    if ((is_request ? find(handle) : owner).core->is_datagram()) {
        body.param.ud = {raw(offer.qp), raw(offer.qkey), ah_attr_of(event.address)};
        add_private_data(body.param.ud, offer.private_data);
    } else {
        body.param.conn = {.qp_num = raw(offer.qp),
                           .srq = static_cast<uint8_t>(offer.srq),
                           .responder_resources = offer.responder_resources,
                           .initiator_depth = offer.initiator_depth,
                           .flow_control = static_cast<uint8_t>(offer.flow_control),
                           .retry_count = offer.retry_count,
                           .rnr_retry_count = offer.rnr_retry_count};
        add_private_data(body.param.conn, offer.private_data);
    }
    if (events_.size() < 2 * most_ids) {
        events_.push_back({owner.handle, body});
    }
    set_readable(true);
}

void CmChannel::Id::report(const kernel::CmEvent& event) {
    if (context != 0) {
        channel->push(*this, handle, context, event);
    }
}

void CmChannel::Id::take_request(std::unique_ptr<kernel::CmId> id, const kernel::CmEvent& event) {
    --backlog;
    channel->push(*this, channel->add(std::move(id)).handle, context, event);
}

std::deque<CmChannel::Event>
CmChannel::withdraw(const std::function<bool(const Event&)>& is_chosen) {
    std::deque<Event> chosen;
    std::ranges::copy_if(events_, std::back_inserter(chosen), is_chosen);
    std::erase_if(events_, is_chosen);
    set_readable(!events_.empty());
    return chosen;
}

/// With no event it fails with EAGAIN, and the caller waits on the descriptor if it is to block.
void CmChannel::get_event(const Command& command) {
    set_readable(!events_.empty());
    require(!events_.empty(), EAGAIN);
    const Event event = events_.front();
    command.respond(command.as<rdma_ucm_get_event>().response, event.body);
    events_.pop_front();
    set_readable(!events_.empty());
    Id& owner = find(event.owner);
    ++owner.events_read;
    if (event.body.event == kernel::CmEvent::connect_request) {
        ++owner.backlog;
    } else if (const auto group = owner.groups.find(event.body.id); group != owner.groups.end()) {
        ++group->second.events_read;
    }
}

void CmChannel::create_id(const Command& command) {
    const auto given = command.as<rdma_ucm_create_id>();
    weft_qp_type type = given.ps == RDMA_PS_TCP ? WEFT_QP_RC : WEFT_QP_UD;
    if (given.ps == RDMA_PS_IB) {
        type = given.qp_type == 0 ? WEFT_QP_SMI : qp_type_of(given.qp_type);
    } else {
        require(given.ps == RDMA_PS_TCP || given.ps == RDMA_PS_UDP || given.ps == RDMA_PS_IPOIB);
    }
    require(ids_.size() < most_ids, ENOMEM);
    command.respond(given.response, last_handle_ + 1);
    add(std::make_unique<kernel::CmId>(host_, static_cast<rdma_ucm_port_space>(given.ps), type))
        .context = given.uid;
}

/// Requests that the program has not seen go with their listener.
void CmChannel::destroy_id(const Command& command) {
    const auto given = command.as<rdma_ucm_destroy_id>();
    command.respond(given.response, find(given.id).events_read);
    const auto is_concerned = [&](const Event& each) {
        return each.owner == given.id || each.body.id == given.id;
    };
    for (const Event& event : withdraw(is_concerned)) {
        if (event.body.event == kernel::CmEvent::connect_request) {
            ids_.erase(event.body.id);
        }
    }
    ids_.erase(given.id);
}

void CmChannel::migrate_id(const Command& command) {
    const auto given = command.as<rdma_ucm_migrate_id>();
    const auto old = commons_.files.find<CmChannel>(command.call, given.fd);
    require(&old->host_ == &host_);
    command.respond(given.response, old->find(given.id).events_read);
    const auto adopt = [&](uint32_t handle) {
        if (auto moved = old->ids_.extract(handle)) {
            moved.mapped()->channel = this;
            ids_.insert(std::move(moved));
        }
    };
    adopt(given.id);
    for (const Event& event :
         old->withdraw([&](const Event& each) { return each.owner == given.id; })) {
        events_.push_back(event);
        if (event.body.event == kernel::CmEvent::connect_request) {
            adopt(event.body.id);
        }
    }
    set_readable(!events_.empty());
}

void CmChannel::join(const Command& command) {
    const auto given = command.as<rdma_ucm_join_mcast>();
    Id& id = find(given.id);
    require(given.join_flags < RDMA_MC_JOIN_FLAG_RESERVED);
    require(id.groups.size() < most_groups_of_an_id, ENOMEM);
    const uint32_t handle = ++last_handle_;
    command.respond(given.response, handle);
    id.groups[handle].membership = id.core->join(
        address_in(given.addr, given.addr_size), given.join_flags != RDMA_MC_JOIN_FLAG_FULLMEMBER,
        [&id, handle, context = given.uid](const kernel::CmEvent& event) {
            id.channel->push(id, handle, context, event);
        });
}

void CmChannel::leave(const Command& command) {
    const auto given = command.as<rdma_ucm_destroy_id>();
    const auto owner = std::ranges::find_if(
        ids_, [&](const auto& each) { return each.second->groups.contains(given.id); });
    require(owner != ids_.end(), ENOENT);
    command.respond(given.response, owner->second->groups.at(given.id).events_read);
    owner->second->groups.erase(given.id);
    withdraw([&](const Event& each) { return each.body.id == given.id; });
}

} // namespace weft::native
