// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "management/traps.hpp"

#include "management/agents.hpp"

namespace weft::management {
namespace {

using wire::Mad;
using wire::Notice;

constexpr link::Time repeat_interval = std::chrono::seconds{1};

/// By then a manager's periodic sweep has seen the change, if there is a manager at all.
constexpr unsigned max_attempts = 10;

} // namespace

void Traps::link_state_changed() {
    Notice notice;
    notice.set(Notice::switch_lid, node_.end_port(0).lid);
    raise(0, wire::TrapNumber::link_state_changed, wire::NoticeType::urgent, notice);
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
    raise(port, wire::TrapNumber::local_change, wire::NoticeType::informational, notice);
}

void Traps::raise(unsigned port, wire::TrapNumber number, wire::NoticeType type, Notice notice) {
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
    // The newer trap of a kind says all that the older did.
    std::erase_if(pending_, [&](const Pending& old) {
        return old.port == port && old.notice.get(Notice::number) == number &&
               old.notice.get(Notice::other_changes) == notice.get(Notice::other_changes);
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
        Mad mad;
        mad.set(Mad::base_version, 1);
        mad.set(Mad::mad_class, wire::MadClass::subnet);
        mad.set(Mad::class_version, 1);
        mad.set(Mad::method, wire::Method::trap);
        mad.set(Mad::transaction, trap.transaction);
        mad.set(Mad::sm_attribute, wire::SmAttribute::notice);
        mad.set(Mad::mkey, end.mkey);
        mad.set_attribute(trap.notice);
        node_.originate(trap.port, make_smp(node_.scheduler().packets(), mad, end.lid, end.sm_lid));
        --trap.attempts_left;
    }
    std::erase_if(pending_, [](const Pending& trap) { return trap.attempts_left == 0; });
    if (!pending_.empty()) {
        node_.scheduler().start(timer_, repeat_interval);
    }
}

} // namespace weft::management
