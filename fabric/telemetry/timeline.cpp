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

Timeline::Timeline(fabric::Fabric& fabric, std::function<void(const Event&)> report)
    : fabric_(fabric), report_(std::move(report)),
      news_{
          fabric.shards().listen<fabric::TrapRaised>(std::bind_front(&Timeline::trap_raised, this)),
          fabric.shards().listen<fabric::PortChanged>(
              std::bind_front(&Timeline::port_changed, this)),
          fabric.shards().listen<fabric::NodeConfigured>([this](auto) { configured(); }),
          fabric.shards().listen<fabric::SweepStep>([this](auto) {
              ++sweep_steps_;
              swept_at_ = now();
          })} {}

void Timeline::trap_raised(const fabric::TrapRaised& trap) {
    report_({now(), "trap", fabric_.topology().name_of(trap.node),
             weft::format("trap {}: {}", raw(trap.notice.get(wire::Notice::number)),
                          meaning_of(trap.notice))});
}

/// Reports links that go down or come back, but not a first link-up: a large fabric has too many.
void Timeline::port_changed(const fabric::PortChanged& change) {
    using enum link::PortState;
    const fabric::Topology& topology = fabric_.topology();
    const fabric::Topology::Cable* cable = topology.cable_at(change.port);
    if (cable == nullptr || change.is_initial) {
        return;
    }
    const auto [near, far] = std::minmax(cable->a, cable->b);
    const bool is_down = change.port == near && change.state == down;
    if (is_down) {
        down_.insert(near);
    } else if (fabric_.state_of(near) != active || fabric_.state_of(far) != active ||
               down_.erase(near) == 0) {
        return;
    }
    report_({now(), "link", topology.name_of(near),
             weft::format("the link to {} is {}", topology.name_of(far),
                          is_down ? "down" : "Active at " + fabric::to_string(change.active))});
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
