// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Starting a lab, for "weft up", "run", "serve" and "sim": its options, its plan and its
// supervisor.
#pragma once

#include "cli/command.hpp"
#include "cli/ranks.hpp"

namespace weft::cli {

constexpr const char* usual_topology = "star:2";

/// One row of the table in config/options.hpp.
void add_table_option(CLI::App& command, const std::string& name, lab::Option& option);

class TimeLimit {
  public:
    void add_to(CLI::App& command, const std::string& help);
    /// Reads the option, and starts the clock.
    void start(std::chrono::seconds extra = {});
    /// Throws once the time is up.
    void check() const;

    api::Text text;

  private:
    std::optional<std::chrono::steady_clock::time_point> end_;
};

class Launch {
  public:
    /// Adds the topology, and the options that a lab with that purpose takes.
    void add_to(CLI::App& command, lab::Purpose purpose = lab::Purpose::guests);

    /// Starts the lab, waits for it unless told not to, and calls `use`.
    int with_lab(const lab::LabFolder& lab, const std::function<int()>& use);
    /// Otherwise the lab ends when this process does.
    void leave_running() const;
    /// Until a signal or "weft down". Throws if the lab fails.
    [[nodiscard]] int stand_by(const lab::LabFolder& lab) const;
    /// Throws if a signal has come or the time is up.
    void check() const;

    /// Once the lab has started.
    lab::Plan plan;
    TimeLimit limit;
    /// If the lab is split, and this is one part of it.
    std::optional<Ranks> ranks;
    /// It may refuse the lab, by throwing, before anything starts.
    std::function<void(const fabric::Topology&)> vet = [](const fabric::Topology&) {};
    /// Called before a lab is stopped for a failure.
    std::function<void()> on_failure = [] {};
    /// The same for a signal, after which the lab's folder goes too.
    std::function<void()> on_interrupt = [] {};

  private:
    lab::Source prepare();
    void start(const lab::LabFolder& lab, const lab::Source& source);
    void wait(const lab::LabFolder& lab);

    std::string topology_ = usual_topology;
    lab::LabOptions options_;
    lab::Purpose purpose_{};
    bool no_wait_ = false;
    posix::Fd signals_;
    posix::Fd tether_; ///< supervisor/main.cpp explains it
};

} // namespace weft::cli
