// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/timeline.hpp"

#include "base/format.hpp"
#include "topology/parse.hpp"

namespace weft::telemetry {
namespace {

std::string meaning_of(const wire::Notice& notice) {
    using wire::Notice;
    const auto from = [&] { return raw(notice.get(Notice::offender)); };
    switch (notice.get(Notice::number)) {
        using enum wire::TrapNumber;
    case link_state_changed:
        return "the state of a link has changed";
    case link_integrity:
        return weft::format("too many damaged packets at port {}",
                            notice.get(Notice::failing_port));
    case local_change:
        return notice.get(Notice::description_changed) ? "its description has changed"
                                                       : "its capabilities have changed";
    case bad_mkey:
        return weft::format("a bad M_Key from LID {}", from());
    case bad_pkey:
        return weft::format("the bad P_Key {:#06x} from LID {}", notice.get(Notice::key), from());
    case bad_qkey:
        return weft::format("a bad Q_Key from LID {}", from());
    case bad_pkey_at_switch:
        return weft::format("the bad P_Key {:#06x} at port {}",
                            raw(notice.get(Notice::switch_pkey)),
                            notice.get(Notice::checking_port));
    }
    return {};
}

} // namespace

void Timeline::trap_raised(const management::Node& node, const wire::Notice& notice) {
    report_(
        {now(), "trap", fabric_.topology().name_of(node.index),
         weft::format("trap {}: {}", raw(notice.get(wire::Notice::number)), meaning_of(notice))});
}

/// Reports links that go down or come back, but not a first link-up: a large fabric has too many.
void Timeline::port_state_changed(const management::Node& node, unsigned port) {
    const link::Port& own = node.port(port);
    const bool is_down = own.state() == link::PortState::down;
    const link::Port* peer = own.peer();
    // Both ends go through each state. Report only when the second one does.
    if (peer == nullptr || peer->state() != own.state()) {
        return;
    }
    const bool is_back = own.state() == link::PortState::active &&
                         own.counters.link_downs + peer->counters.link_downs != 0;
    if (!is_down && !is_back) {
        return;
    }
    const fabric::Topology& topology = fabric_.topology();
    const fabric::Topology::Cable& cable = fabric_.cable_at({node.index, port});
    const auto [near, far] = std::minmax(cable.a, cable.b);
    report_({now(), "link", topology.name_of(near),
             weft::format("the link to {} is {}", topology.name_of(far),
                          is_down ? "down" : "Active at " + fabric::to_string(own.active()))});
}

void Timeline::swept() {
    ++sweep_steps_;
    swept_at_ = now();
}

void Timeline::configured() {
    constexpr link::Time pause = std::chrono::milliseconds{300};
    fabric_.scheduler().start(sweep_timer_, pause);
    sweep_.end = now();
    if (sweep_.attributes++ == 0) {
        sweep_.start = sweep_.end;
    }
}

void Timeline::close_sweep() {
    const Sweep over = std::exchange(sweep_, {});
    report_(
        {over.end, "sweep", "",
         weft::format("a subnet manager has set {} attribute{} in {:.1f} ms", over.attributes,
                      over.attributes == 1 ? "" : "s",
                      std::chrono::duration<double, std::milli>{over.end - over.start}.count())});
}

} // namespace weft::telemetry
