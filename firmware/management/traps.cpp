// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/traps.hpp"

#include "management/agents.hpp"

namespace weft::management {
namespace {

using namespace wire;

constexpr link::Time repeat_interval = std::chrono::seconds{1};

/// After 10 seconds a manager's periodic sweep has seen the change, if there is a manager at all.
constexpr unsigned max_attempts = 10;

/// Violation counters stop at their largest value.
void count_violation(uint16_t& counter) {
    if (counter != UINT16_MAX) {
        ++counter;
    }
}

/// Limits a trap to one a second, since some causes can recur with every packet.
bool is_due(link::Time& quiet_until, link::Time now) {
    const bool due = now >= quiet_until;
    quiet_until = due ? now + repeat_interval : quiet_until;
    return due;
}

Notice addresses_of(const Headers& packet) {
    Notice notice;
    notice.set(Notice::offender, packet.lrh.get(Lrh::slid));
    notice.set(Notice::destination, packet.lrh.get(Lrh::dlid));
    return notice;
}

} // namespace

void Traps::link_state_changed() {
    Notice notice;
    notice.set(Notice::switch_lid, node_.end_port(0).lid);
    raise(0, TrapNumber::link_state_changed, NoticeType::urgent, notice);
}

void Traps::link_integrity_lost(unsigned port) {
    if (is_due(integrity_quiet_until_, node_.scheduler().now())) {
        Notice notice;
        notice.set(Notice::failing_lid, node_.end_port(port).lid);
        notice.set(Notice::failing_port, port);
        raise(node_.is_switch() ? 0 : port, TrapNumber::link_integrity, NoticeType::urgent, notice);
    }
}

void Traps::capabilities_changed(unsigned port) { local_change(port, false); }
void Traps::description_changed(unsigned port) { local_change(port, true); }

void Traps::local_change(unsigned port, bool description) {
    const EndPort& end = node_.end_port(port);
    Notice notice;
    notice.set(Notice::changed_lid, end.lid);
    notice.set(Notice::capabilities, end.capabilities);
    notice.set(Notice::other_changes, description);
    notice.set(Notice::description_changed, description);
    raise(port, TrapNumber::local_change, NoticeType::informational, notice);
}

void Traps::bad_mkey(const Request& request) {
    count_violation(node_.end_port(request.arrival).mkey_violations);
    const Mad& mad = request.mad;
    Notice notice;
    notice.set(Notice::offender, request.sender);
    notice.set(Notice::directed_slid, mad.is_directed() ? mad.get(Mad::directed_slid) : Lid::none);
    notice.set(Notice::method, raw(mad.get(Mad::method)));
    notice.set(Notice::attribute, raw(mad.get(Mad::sm_attribute)));
    notice.set(Notice::modifier, request.modifier());
    notice.set(Notice::mkey, mad.get(Mad::mkey));
    violation(request.arrival, TrapNumber::bad_mkey, notice);
}

void Traps::bad_pkey(unsigned port, const Headers& packet) {
    count_violation(node_.end_port(port).pkey_violations);
    bad_key(port, TrapNumber::bad_pkey, packet, raw(packet.bth.get(Bth::pkey)));
}

void Traps::bad_qkey(unsigned port, const Headers& packet) {
    count_violation(node_.end_port(port).qkey_violations);
    bad_key(port, TrapNumber::bad_qkey, packet, raw(packet.deth.get(Deth::qkey)));
}

void Traps::bad_key(unsigned port, TrapNumber number, const Headers& packet, uint32_t key) {
    Notice notice = addresses_of(packet);
    notice.set(Notice::key, key);
    notice.set(Notice::sl, packet.lrh.get(Lrh::sl));
    notice.set(Notice::source_qp,
               packet.traits()(has_deth) ? packet.deth.get(Deth::source) : Qpn{});
    notice.set(Notice::destination_qp, packet.bth.get(Bth::destination));
    violation(port, number, notice);
}

void Traps::bad_pkey_at_switch(unsigned port, const Headers& packet) {
    constexpr unsigned lids_key_switch_and_port = 0b11'0000'0111;
    Notice notice = addresses_of(packet);
    notice.set(Notice::valid_fields, lids_key_switch_and_port);
    notice.set(Notice::switch_pkey, packet.bth.get(Bth::pkey));
    notice.set(Notice::checking_switch, node_.end_port(0).lid);
    notice.set(Notice::checking_port, port);
    violation(0, TrapNumber::bad_pkey_at_switch, notice);
}

void Traps::violation(unsigned port, TrapNumber number, const Notice& notice) {
    if (is_due(quiet_until_[raw(number) - raw(TrapNumber::bad_mkey)], node_.scheduler().now())) {
        raise(port, number, NoticeType::security, notice);
    }
}

void Traps::raise(unsigned port, TrapNumber number, NoticeType type, Notice notice) {
    const EndPort& end = node_.end_port(port);
    if (end.sm_lid == Lid::none ||
        (!node_.is_switch() && node_.port(port).state() < link::PortState::armed)) {
        return;
    }
    notice.set(Notice::generic, true);
    notice.set(Notice::type, type);
    notice.set(Notice::producer, node_.type());
    notice.set(Notice::number, number);
    notice.set(Notice::issuer, end.lid);
    if (node_.observer != nullptr) {
        node_.observer->trap_raised(node_, notice);
    }
    // A new trap replaces a pending one of the same kind.
    std::erase_if(pending_, [&](const Pending& old) {
        return old.port == port && old.notice.get(Notice::number) == number &&
               (number != TrapNumber::local_change ||
                old.notice.get(Notice::other_changes) == notice.get(Notice::other_changes));
    });
    pending_.push_back({port, notice, ++last_transaction_, max_attempts});
    node_.scheduler().start(timer_, {});
}

void Traps::repress(uint64_t transaction) {
    std::erase_if(pending_, [=](const Pending& trap) { return trap.transaction == transaction; });
    if (pending_.empty()) {
        timer_.stop();
    }
}

void Traps::send_all() {
    for (Pending& trap : pending_) {
        const EndPort& end = node_.end_port(trap.port);
        Mad mad = Mad::of(MadClass::subnet, 1, Method::trap);
        mad.set(Mad::transaction, trap.transaction);
        mad.set(Mad::sm_attribute, SmAttribute::notice);
        mad.set(Mad::mkey, end.mkey);
        mad.set_attribute(trap.notice);
        send(node_, trap.port, mad, {.lid = end.sm_lid});
        --trap.attempts_left;
    }
    std::erase_if(pending_, [](const Pending& trap) { return trap.attempts_left == 0; });
    if (!pending_.empty()) {
        node_.scheduler().start(timer_, repeat_interval);
    }
}

} // namespace weft::management
