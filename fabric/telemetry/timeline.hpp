// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Reports what happens in a fabric: links that come and go, traps, and the subnet manager's sweeps.
#pragma once

#include "network/fabric.hpp"

#include <set>

namespace weft::telemetry {

class Timeline {
  public:
    struct Event {
        link::Time time;
        std::string_view kind;
        std::string place; ///< a node's or a port's name; empty for the whole fabric
        std::string text;
    };

    Timeline(fabric::Fabric& fabric, std::function<void(const Event&)> report);

    /// How many steps of heavy sweeps the subnet managers have taken, and how long ago the last
    /// was.
    [[nodiscard]] uint64_t sweep_steps() const { return sweep_steps_; }
    [[nodiscard]] link::Time since_sweeping() const { return now() - swept_at_; }

  private:
    /// A sweep that changes something is a burst of SMPs that set attributes.
    struct Sweep {
        link::Time start{};
        link::Time end{};
        uint64_t attributes = 0;
    };

    void trap_raised(const fabric::TrapRaised& trap);
    void port_changed(const fabric::PortChanged& change);
    void configured();
    void close_sweep();
    [[nodiscard]] link::Time now() const { return fabric_.scheduler().now(); }

    fabric::Fabric& fabric_;
    std::function<void(const Event&)> report_;
    Sweep sweep_;
    link::Timer sweep_timer_{[this] { close_sweep(); }};
    uint64_t sweep_steps_ = 0;
    link::Time swept_at_{};
    std::set<fabric::PortId> down_; ///< the lower end of each link that has been reported as down
    std::array<fabric::Subscription, 4> news_;
};

} // namespace weft::telemetry
