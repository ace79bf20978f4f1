// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "telemetry/timeline.hpp"

#include "topology/parse.hpp"

#include <format>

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
        return std::format("too many damaged packets at port {}", notice.get(Notice::failing_port));
    case local_change:
        return notice.get(Notice::description_changed) ? "its description has changed"
                                                       : "its capabilities have changed";
    case bad_mkey:
        return std::format("a bad M_Key from LID {}", from());
    case bad_pkey:
        return std::format("the bad P_Key {:#06x} from LID {}", notice.get(Notice::key), from());
    case bad_qkey:
        return std::format("a bad Q_Key from LID {}", from());
    case bad_pkey_at_switch:
        return std::format("the bad P_Key {:#06x} at port {}", raw(notice.get(Notice::switch_pkey)),
                           notice.get(Notice::checking_port));
    }
    return {};
}

} // namespace

void Timeline::add(std::string_view kind, std::string place, std::string text) {
    close_sweep();
    keep({0, fabric_.scheduler().now(), kind, std::move(place), std::move(text)});
}

void Timeline::keep(Event event) {
    event.number = events_.empty() ? 1 : events_.back().number + 1;
    events_.push_back(std::move(event));
    if (events_.size() > capacity) {
        events_.pop_front();
    }
}

std::vector<Timeline::Event> Timeline::after(uint64_t number) {
    close_sweep();
    return {std::ranges::upper_bound(events_, number, {}, &Event::number), events_.end()};
}

uint32_t Timeline::index_of(const management::Node& node) const {
    return fabric_.topology().find(fabric::to_string(node.identity().guid)).front();
}

void Timeline::trap_raised(const management::Node& node, const wire::Notice& notice) {
    add("trap", fabric_.topology().name_of(index_of(node)),
        std::format("trap {}: {}", raw(notice.get(wire::Notice::number)), meaning_of(notice)));
}

/// A link that comes up for the first time is no news, and a large fabric has many.
void Timeline::port_state_changed(const management::Node& node, unsigned port) {
    const link::Port& own = node.port(port);
    const bool is_down = own.state() == link::PortState::down;
    const link::Port* peer = own.peer();
    // Both ends go through each state. The second to do so speaks for the link.
    if (peer == nullptr || peer->state() != own.state()) {
        return;
    }
    const bool is_back = own.state() == link::PortState::active &&
                         own.counters.link_downs + peer->counters.link_downs != 0;
    if (!is_down && !is_back) {
        return;
    }
    const fabric::Topology& topology = fabric_.topology();
    const fabric::Topology::Cable& cable = fabric_.cable_at({index_of(node), port});
    const auto [near, far] = std::minmax(cable.a, cable.b);
    add("link", topology.name_of(near),
        std::format("the link to {} is {}", topology.name_of(far),
                    is_down ? "down" : "Active at " + fabric::to_string(own.active())));
}

void Timeline::configured() {
    close_sweep();
    sweep_.end = fabric_.scheduler().now();
    if (sweep_.attributes++ == 0) {
        sweep_.start = sweep_.end;
    }
}

void Timeline::close_sweep() {
    constexpr link::Time pause = std::chrono::milliseconds{300};
    if (sweep_.attributes == 0 || fabric_.scheduler().now() - sweep_.end < pause) {
        return;
    }
    const Sweep over = std::exchange(sweep_, {});
    keep({0, over.end, "sweep", "",
          std::format("a subnet manager has set {} attribute{} in {:.1f} ms", over.attributes,
                      over.attributes == 1 ? "" : "s",
                      std::chrono::duration<double, std::milli>{over.end - over.start}.count())});
}

} // namespace weft::telemetry
