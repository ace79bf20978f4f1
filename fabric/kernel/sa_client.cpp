// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "kernel/sa_client.hpp"

namespace weft::kernel {

SaClient::SaClient(Device& device, unsigned port, hosts::MadLayer& layer)
    : device_(device), port_(port),
      agent_(layer, {wire::MadClass::administration, wire::Mad::sa_version},
             [this](const hosts::Delivery& delivery) { receive(delivery); }) {
    device.add(*this);
}

wire::Mad SaClient::path_request(wire::PathRecord wanted, uint64_t more) {
    using wire::PathRecord;
    wanted.set(PathRecord::reversible, true);
    wanted.set(PathRecord::paths, 1);
    return wire::Mad::sa_request(wire::Method::get, wire::SaAttribute::path_record, wanted,
                                 PathRecord::by_dgid | PathRecord::by_sgid | PathRecord::by_pkey |
                                     PathRecord::by_reversible | PathRecord::by_paths | more);
}

bool SaClient::send(wire::Mad request, uint32_t id, hosts::RetryPolicy policy) {
    const management::EndPort& end = device_.adapter.end_port(port_);
    if (end.sm_lid == Lid::none || !device_.is_present()) {
        return false;
    }
    request.set(wire::Mad::transaction, id);
    agent_.send(request.bytes(),
                {.lid = end.sm_lid,
                 .qp = Qpn::gsi,
                 .sl = end.sm_sl,
                 .pkey_index = end.index_of(PKey::full_default).value_or(0)},
                policy);
    return true;
}

/// The time is spent on four tries, since an SA that is busy routing drops requests.
SaClient::Query::Query(SaClient& client, wire::Mad request, link::Time timeout, Done done)
    : client_(client), done_(std::move(done)) {
    if (client.send(request, id_, {std::max(timeout / 4, link::Time{1}), 3})) {
        client.queries_[id_] = this;
    } else {
        client.device_.scheduler.soon(finisher_);
    }
}

void SaClient::receive(const hosts::Delivery& delivery) {
    const wire::Mad reply = hosts::first_mad(delivery.message);
    if (const auto found =
            queries_.extract(static_cast<uint32_t>(reply.get(wire::Mad::transaction)))) {
        Query& query = *found.mapped();
        query.reply_ = reply;
        query.error_ = reply.get(wire::Mad::status) != wire::MadStatus::ok ? EINVAL : 0;
        query.error_ = delivery.timed_out ? ETIMEDOUT : query.error_;
        device_.scheduler.soon(query.finisher_);
    }
}

SaClient::Membership::Membership(SaClient& client, wire::MemberRecord wanted, uint32_t components,
                                 link::Time timeout, std::function<void(int)> changed)
    : client_(client), record_(wanted), changed_(std::move(changed)) {
    using wire::MemberRecord;
    record_.set(MemberRecord::port_gid, client.device_.adapter.end_port(client.port_).gid(0));
    client.memberships_.push_back(*this);
    query_.emplace(client,
                   wire::Mad::sa_request(wire::Method::set, wire::SaAttribute::member_record,
                                         record_, components),
                   timeout, [this](int error, const wire::Mad& reply) {
                       if (error == 0) {
                           const MemberRecord::JoinState own =
                               record_.get(MemberRecord::join_state);
                           record_ = reply.attribute<MemberRecord>(wire::Mad::record_offset);
                           record_.set(MemberRecord::join_state, own);
                       }
                       finish(error);
                   });
}

void SaClient::Membership::finish(int error) {
    query_.reset();
    is_known_ = error == 0;
    std::function{changed_}(error);
}

/// The request to leave is not repeated, since a repeat could undo a later join.
SaClient::Membership::~Membership() {
    using wire::MemberRecord;
    unlink();
    const auto is_alike = [this](const Membership& other) {
        return other.is_known_ &&
               other.record_.get(MemberRecord::mgid) == record_.get(MemberRecord::mgid) &&
               other.record_.get(MemberRecord::join_state) == record_.get(MemberRecord::join_state);
    };
    if (is_known_ && std::ranges::none_of(client_.memberships_, is_alike)) {
        client_.send(wire::Mad::sa_request(wire::Method::remove, wire::SaAttribute::member_record,
                                           record_, MemberRecord::to_leave),
                     ++client_.last_query_, {});
    }
}

void SaClient::port_changed(unsigned port, weft_event_type event) {
    if (port == port_ && (event == WEFT_EVENT_PORT_ERROR || event == WEFT_EVENT_PORT_LID ||
                          event == WEFT_EVENT_PORT_REREGISTER)) {
        lose_memberships();
    }
}

void SaClient::lose_memberships() {
    visit_each(memberships_, [](Membership& each) {
        if (each.is_known_) {
            each.finish(ENETRESET);
        }
    });
}

} // namespace weft::kernel
