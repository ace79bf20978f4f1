// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The latest things that have happened in a fabric: links that came and went, traps, the subnet
// manager's sweeps, and whatever else it is told of.
#pragma once

#include "network/fabric.hpp"

#include <deque>

namespace weft::telemetry {

class Timeline final : private management::NodeObserver {
  public:
    static constexpr size_t capacity = 4096;

    struct Event {
        uint64_t number; ///< from 1
        link::Time time;
        std::string_view kind;
        std::string place; ///< a node's or a port's name; empty for the whole fabric
        std::string text;
    };

    explicit Timeline(fabric::Fabric& fabric) : fabric_(fabric) { fabric.set_observer(this); }
    Timeline(const Timeline&) = delete;
    Timeline& operator=(const Timeline&) = delete;
    ~Timeline() override { fabric_.set_observer(nullptr); }

    /// `kind` is a literal.
    void add(std::string_view kind, std::string place, std::string text);
    /// Those that are still kept.
    std::vector<Event> after(uint64_t number);
    /// Since a subnet manager last took a step of a heavy sweep.
    [[nodiscard]] link::Time since_sweeping() const {
        return fabric_.scheduler().now() - swept_at_;
    }

  private:
    /// A sweep that changes something is a burst of SMPs that set attributes.
    struct Sweep {
        link::Time start{};
        link::Time end{};
        uint64_t attributes = 0;
    };

    void trap_raised(const management::Node& node, const wire::Notice& notice) override;
    void port_state_changed(const management::Node& node, unsigned port) override;
    void configured() override;
    void swept() override { swept_at_ = fabric_.scheduler().now(); }
    void close_sweep();
    void keep(Event event);
    [[nodiscard]] uint32_t index_of(const management::Node& node) const;

    fabric::Fabric& fabric_;
    std::deque<Event> events_;
    Sweep sweep_;
    link::Time swept_at_{};
};

} // namespace weft::telemetry
