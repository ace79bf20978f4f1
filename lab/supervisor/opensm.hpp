// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// One of the lab's OpenSMs, on the host or in a guest. Either way it is a child of the supervisor,
// which keeps it running for as long as it is wanted and no fault forbids that. A lab outlives its
// manager, as a fabric does.
#pragma once

#include "supervisor/machine.hpp"
#include "supervisor/opensm_complaints.hpp"

namespace weft::lab {

class OpenSm {
  public:
    /// `machine` is null for a native one.
    OpenSm(Supervisor& lab, const ManagerPlan& own, Machine* machine);

    /// Writes the lab's copy of its configuration. Returns whether that has changed something that
    /// OpenSM reads only when it starts.
    bool configure(const ManagerConfig& config);
    Task<> live();

    /// It stops as abruptly as in a crash. is_settled() tells when either has happened.
    void set_wanted(bool is_wanted);
    void count_fault(bool starts);
    /// Has it read its configuration again, and sweep.
    Task<> reload() { return signal("reload", SIGHUP); }

    [[nodiscard]] api::ManagerState state() const;
    [[nodiscard]] bool is_settled() const {
        return process_.is_running() ? should_run() : !should_run() || !can_start();
    }
    [[nodiscard]] bool has_fault() const { return faults_ != 0; }
    /// Throws, with its last words, if it has ended.
    void check() const;

    const ManagerPlan& plan;
    OpenSmComplaints complaints;

  private:
    [[nodiscard]] bool should_run() const { return is_wanted_ && faults_ == 0; }
    [[nodiscard]] bool can_start() const;
    Task<Child> start_natively(posix::Fd output);
    Task<> signal(std::string action, int number);

    Supervisor& lab_;
    Machine* machine_;
    Log log_;
    Child process_;
    std::string read_only_at_start_;
    unsigned faults_ = 0;
    bool is_wanted_ = true;
    bool awaits_guests_ = true;
};

} // namespace weft::lab
