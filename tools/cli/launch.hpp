// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What "up", "run" and "wait" share: a lab's options, and waiting for it under a time limit.
#pragma once

#include "cli/command.hpp"
#include "cli/ranks.hpp"
#include "supervisor/supervisor.hpp"

namespace weft::cli {

constexpr const char* usual_topology = "star:2";

void add_acceleration_option(CLI::App& command, lab::LabOptions& wishes);
class TimeLimit {
  public:
    void add_to(CLI::App& command, const std::string& help);
    /// Reads the option, and starts the clock.
    void start();
    /// Throws once the time is up.
    void check() const;

  private:
    std::string text_;
    std::optional<std::chrono::steady_clock::time_point> end_;
};

/// Thrown when a signal asks us to stop, so that the lab is down by the time we have.
struct Interrupted {
    int signal;
};

/// Throws if the lab has failed or a kernel has panicked. A guest that is powered off may have been
/// meant to be.
void check_lab(const lab::Lab& lab, const lab::Plan& plan);

class Launch {
  public:
    void add_to(CLI::App& command);
    /// For a lab with no guests and a native OpenSM, whatever a lab file says.
    void add_without_guests(CLI::App& command);
    /// For one whose VMs the user runs.
    void add_for_serving(CLI::App& command);

    /// Starts the lab, waits for it unless told not to, and calls `use`. The lab is left running
    /// only if `use` releases it.
    int with_lab(const lab::Lab& lab,
                 const std::function<int(const lab::Plan&, lab::Tether&)>& use);

    /// Until a signal or "weft down".
    [[nodiscard]] int stand_by(const lab::Lab& lab, const lab::Plan& plan) const;

    /// Throws if a signal has come or the time is up.
    void check() const;

    TimeLimit limit;
    /// If the lab is split, and this is one part of it.
    std::optional<lab::Ranks> ranks;
    /// If it is set, it may refuse the lab before anything starts.
    std::function<void(const fabric::Topology&, const lab::Plan&)> vet;
    /// Called before a lab is stopped for a failure.
    std::function<void()> on_failure = [] {};
    /// The same for a signal, after which the lab's folder goes too.
    std::function<void()> on_interrupt = [] {};

  private:
    void add_fabric_options(CLI::App& command);
    void add_machine_options(CLI::App& command);
    void add_stack_options(CLI::App& command);
    lab::Tether start(const lab::Lab& lab, lab::Plan& plan);
    void wait(const lab::Lab& lab, const lab::Plan& plan);

    std::string topology_ = usual_topology;
    lab::LabOptions wishes_;
    bool no_wait_ = false;
    enum class Vms : uint8_t { ours, none, theirs } vms_ = Vms::ours;
    posix::Fd signals_;
};

} // namespace weft::cli
