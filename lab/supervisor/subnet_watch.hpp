// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Following the subnet managers' work from outside, whichever managers they are.
#pragma once

#include "api/lab.hpp"

#include <functional>
#include <nlohmann/json.hpp>

namespace weft::lab {

class SubnetWatch {
  public:
    /// `check` is called at each look, and may throw to end a wait.
    SubnetWatch(const Lab& lab, const Plan& plan, std::function<void()> check);

    // Each throws a Failure if the managers get nowhere for minutes.

    /// For the links that are up, and that a manager can reach.
    void wait_for_active_ports();
    /// For the end of the managers' sweeps. The first sweep sets the routes before it makes the
    /// ports Active, but one `after_changes` may change only routes.
    void wait_for_routes(bool after_changes);

    // As of the last look.
    [[nodiscard]] bool has_manager() const { return state_.value("has_manager", true); }
    [[nodiscard]] std::string describe_ports() const;
    /// If links have changed, and there is no manager to route round that.
    [[nodiscard]] std::optional<std::string> describe_unswept() const;

  private:
    /// Returns whether those links are Active.
    bool look(bool afresh = false);
    [[nodiscard]] bool awaits_sweep() const;
    [[nodiscard]] bool do_managers_answer(std::chrono::milliseconds timeout) const;
    [[nodiscard]] Failure stuck() const;

    const Lab& lab_;
    const Plan& plan_;
    std::function<void()> check_;
    nlohmann::json state_;
};

} // namespace weft::lab
