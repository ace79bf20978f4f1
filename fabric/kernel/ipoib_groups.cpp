// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// IPoIB's multicast groups: the broadcast group, those that the host listens to, and those that it
// only sends to.
#include "kernel/ipoib.hpp"
#include "kernel/port.hpp"

namespace weft::kernel {

using wire::MemberRecord;
using namespace std::chrono_literals;

/// After the scope come a signature for the IP version, the P_Key, and the address's low bits.
Gid Ipoib::mgid_of(Gid address) const {
    const uint64_t partition = uint64_t{raw(port.ip_partition())} << 16;
    if (!is_ipv4(address)) {
        return {0xff12'601b'0000'0000 | partition | (address.prefix & 0xffff), address.id};
    }
    return {0xff12'401b'0000'0000 | partition,
            address.id & (address == ipv4_broadcast ? 0xffff'ffff : 0x0fff'ffff)};
}

const MemberRecord* Ipoib::broadcast_group() const {
    const auto found = groups_.find(mgid_of(ipv4_broadcast));
    if (found == groups_.end()) {
        return nullptr;
    }
    const std::optional<SaClient::Membership>& membership = found->second.membership;
    return membership && membership->has_joined() ? &membership->record() : nullptr;
}

void Ipoib::send_to_group(Gid ip, wire::EtherType type, std::span<const std::byte> payload) {
    constexpr size_t most_groups = 4096;
    if (const auto found = groups_.find(mgid_of(ip)); found != groups_.end()) {
        transmit(found->second, type, payload);
    } else if (groups_.size() < most_groups && broadcast_group() != nullptr) {
        transmit(join(mgid_of(ip), true), type, payload);
        if (!expiry_.is_running()) {
            port.device.scheduler.start(expiry_, std::chrono::minutes{1});
        }
    }
}

/// The subnet manager makes the broadcast group. A join makes any other, with the same parameters.
/// An SA ignores requests until its first sweep has ended, so the first join is soon tried again.
Ipoib::Group& Ipoib::join(Gid mgid, bool is_send_only) {
    const MemberRecord* model = broadcast_group();
    MemberRecord wanted = model != nullptr ? *model : MemberRecord{};
    wanted.set(MemberRecord::mgid, mgid);
    wanted.set(MemberRecord::mlid, Lid::none);
    wanted.set(MemberRecord::pkey, port.ip_partition());
    wanted.set(MemberRecord::join_state,
               is_send_only ? MemberRecord::send_only_full_member : MemberRecord::full_member);
    Group& group = groups_[mgid];
    group.is_send_only = is_send_only;
    group.membership.emplace(
        sa_, wanted, model != nullptr ? MemberRecord::to_create_for_ipoib : MemberRecord::to_join,
        std::clamp<link::Time>(8 * backoff_, model != nullptr ? 1s : 80ms, 4s),
        std::bind_front(&Ipoib::note_join, this, mgid));
    return group;
}

void Ipoib::note_join(Gid mgid, int error) {

    Group& group = groups_.at(mgid);
    const bool is_broadcast = mgid == mgid_of(ipv4_broadcast);
    if (error != 0 || !group.membership) {
        group.membership.reset();
        group.destination.reset();
        refusals_ += is_broadcast && error == EINVAL ? 1 : 0;
        if (!retry_.is_running()) {
            backoff_ = std::clamp<link::Time>(2 * backoff_, 20ms, 8s);
            port.device.scheduler.start(retry_, backoff_);
        }
        return;
    }
    const MemberRecord record = group.membership->record();
    if (!group.is_send_only) {
        qp_->attach(mgid);
    }
    open(group, {port.address_of(record), Qpn::multicast, record.get(MemberRecord::qkey)},
         record.get(MemberRecord::mtu));
    if (is_broadcast) {
        refusals_ = 0;
        qp_->set_qkey(record.get(MemberRecord::qkey));
        net_->set_mtu(bytes(group.mtu) - 4);
        update();
    }
}

void Ipoib::leave(const std::function<bool(Gid, const Group&)>& is_unwanted) {
    std::erase_if(groups_, [&](const auto& each) {
        if (!is_unwanted(each.first, each.second)) {
            return false;
        }
        qp_->detach(each.first);
        return true;
    });
}

void Ipoib::follow_hosts_groups() {
    std::set wanted{mgid_of(ipv4_broadcast)};
    for (const Gid group : settings().groups) {
        wanted.insert(mgid_of(group));
    }
    for (const Gid address : settings().addresses) {
        if (!is_ipv4(address)) {
            wanted.insert(mgid_of(solicited_node_group(address)));
        }
    }
    leave(
        [&](Gid mgid, const Group& group) { return wanted.contains(mgid) == group.is_send_only; });
    for (const Gid mgid : wanted) {
        if (!groups_.contains(mgid)) {
            join(mgid, false);
        }
    }
}

} // namespace weft::kernel
